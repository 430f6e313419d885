import { execFileSync, spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { expect } from "vitest"
import { commit, git } from "../support/disk.ts"
import { project } from "../sync/support.ts"

/** A project on the branch `work`, which forked from `main` after the tag v1. Both have moved on since. */
export const branched = (files = {}) => {
  const made = project({ "a.txt": "a\n", "b.txt": "b\n", "src/c.txt": "c\n", "long-gone.txt": "ancient\n", ...files })
  const { local } = made
  fs.rmSync(`${local}/long-gone.txt`)
  commit(local)
  git(local, "tag", "-a", "-m", "one", "v1")
  commit(local, { "a.txt": "a\nshared\n" })
  git(local, "branch", "work")
  commit(local, { "main.txt": "only on main\n" })
  git(local, "checkout", "-q", "work")
  commit(local, { "b.txt": "b\nmine\n" })
  return { ...made, sync: (fields = {}) => made.sync({ git: true, ...fields }) }
}

const QUESTIONS = [
  "diff HEAD",
  "diff --cached",
  "ls-files --stage",
  "describe --tags --dirty --always",
  "merge-base main HEAD",
  "diff main...HEAD",
  "rev-parse --abbrev-ref HEAD",
  "status --porcelain",
]

/** What git prints and how it exits. */
export const answers = (folder: string, questions = QUESTIONS) =>
  Object.fromEntries(
    questions.map((question) => {
      const { stdout, status } = spawnSync("git", question.split(" "), { cwd: folder, encoding: "latin1" })
      return [question, `${stdout}exit ${status}`]
    }),
  )

export const expectSameGit = (dest: string, local: string, more: string[] = []) => {
  expect(answers(dest, [...QUESTIONS, ...more])).toEqual(answers(local, [...QUESTIONS, ...more]))
  git(dest, "fsck", "--no-dangling")
}

/** The bytes of every file below `root`, and of every object in these repositories, reachable or not. */
export const everythingIn = (root: string, ...repositories: string[]) => {
  const files = fs.readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
  return [
    ...files.map((entry) => fs.readFileSync(`${entry.parentPath}/${entry.name}`, "latin1")),
    ...repositories.map((cwd) =>
      execFileSync("git", ["cat-file", "--batch", "--batch-all-objects"], { cwd, encoding: "latin1", stdio: "pipe" }),
    ),
  ].join("\n")
}
