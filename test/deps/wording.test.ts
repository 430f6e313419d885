import { execFileSync } from "node:child_process"
import { expect, it } from "vitest"
import { termsOf } from "../../src/domain/voice.ts"
import { worded } from "../../src/front/notes/word.ts"
import { destNotes } from "../../src/ops/sync/notes.ts"

const notes = ({ request = {}, facts = {}, deps = [], retriedBecause, ...local }) => {
  const none = {
    nestedRepositories: [],
    submodulesLeftEmpty: [],
    lfsPointers: [],
    ignoredFolders: [],
  }
  const synced = {
    dest: "app",
    snapshot: { selection: { project: {}, mode: "worktree", isInGit: true, facts: { ...none, ...facts } } },
    opened: { isNew: false, source: "here", lastSource: "here" },
    plan: { uploadBytes: 0, stale: [], madeOnBox: [] },
    local: { scriptsNotExecutable: [], ignoredSettings: [], uncommitted: [], ...local },
    applied: { deps },
    standing: { remotePath: "/work/app", retriedBecause },
  }
  return worded(
    { notes: destNotes({ id: "dev", localPath: ".", dest: "app", ...request }, synced, []) },
    termsOf("cli"),
  ).notes
}

const SYNC = "boxsync sync . app --box dev"
const deps = (lock, state, more = {}) => ({ deps: [{ dir: "web", lock, state, ...more }] })

it.each([
  ["Yarn 1's flag", deps("yarn.lock", "missing", { yarn: 1 }), "yarn install --frozen-lockfile"],
  ["later Yarn's flag", deps("yarn.lock", "missing", { yarn: 2 }), "yarn install --immutable"],
  ["a retry", { retriedBecause: "HTTP 502" }, "HTTP 502"],
  ["a sparse checkout", { facts: { hiddenBySparse: 2 } }, `${SYNC} --commit HEAD`],
  ["empty submodules", { facts: { submodulesLeftEmpty: ["m"] } }, `${SYNC} --submodules`],
  ["LFS pointers", { facts: { lfsPointers: ["a.png"], commitSha: "abc" } }, "git lfs fetch origin abc"],
])("tells of %s", (_, context, text) => {
  expect(notes(context)).toEqual([expect.stringContaining(text)])
})

it("gives a hint that a shell reads as the caller's own options", () => {
  const request = { localPath: "my app", exclude: ["*.log", "it's $(x)"], commit: "v1", alsoPaths: ["a"], cmd: "ls" }
  const [note] = notes({ request, ignoredSettings: [".env"] })
  const words = execFileSync("sh", ["-c", `printf '%s|' ${note.slice(note.indexOf("boxsync sync"))}`]).toString()
  expect(words).toBe(
    "boxsync|sync|my app|app|--box|dev|--commit|v1|--also|a|--also|.env|--exclude|*.log|--exclude|it's $(x)|",
  )
})

it("says so when a hint keeps the caller's prune", () => {
  const [note] = notes({ uncommitted: ["?? a.ts"], request: { prune: true, baseline: "main" } })
  expect(note).toContain("(this deletes all stale files in both trees): boxsync sync")
})

it("gives a few notes for many projects", () => {
  const many = Array.from({ length: 200 }, (_, n) => ({ dir: `e${n}`, lock: "yarn.lock", state: "missing" }))
  expect(notes({ deps: many }).slice(3)).toEqual([expect.stringContaining("and 192 more")])
})
