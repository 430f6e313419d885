import { symlinkSync } from "node:fs"
import { expect, test } from "vitest"
import { BOXSYNC, boxFor, boxsyncJson, CHECKOUT, start } from "../support/cli.ts"
import { commit, git, repo, write } from "../support/disk.ts"
import { eventually } from "../support/processes.ts"

test("vitest --changed runs no test without git, which is a doubt, and finds the breakage with it", async () => {
  const local = repo({
    "package.json": '{"type":"module"}',
    "sum.js": "export const sum = (a, b) => a + b\n",
    "sum.test.js": 'import { sum } from "./sum.js"\ntest("adds", () => expect(sum(1, 2)).toBe(3))\n',
  })
  const box = boxFor(write(local, { "sum.js": "export const sum = (a, b) => a - b\n" }))
  symlinkSync(`${CHECKOUT}node_modules`, `${box.root}/node_modules`)
  const vitest = ["../node_modules/.bin/vitest", "run", "--globals", "--changed"]
  const compare = async (...flags: string[]) =>
    (await boxsyncJson(["run", "--baseline", "HEAD", ...flags, "--", ...vitest], box)).json.exec
  expect(await compare()).toMatchObject({ exitCode: 0, verdict: "inconclusive" })
  expect(await compare("--git")).toMatchObject({ verdict: "broken", onlyMine: ["sum.test.js > adds"] })
})

test("watch follows a commit that changes no file", async () => {
  const box = boxFor(write(repo({ a: "a" }), { a: "edited" }))
  const { child, seen, done } = start([BOXSYNC, "watch", ".", "app", "--git", "--json"], box)
  try {
    await eventually(() => expect(seen.stdout).toContain('"synced"'))
    const sha = commit(box.cwd)
    await eventually(() => expect(git(`${box.root}/app`, "rev-parse", "HEAD")).toBe(sha))
  } finally {
    child.kill()
    await done
  }
})

test("a repository in the root does not list boxsync's own state", async () => {
  const box = boxFor(repo({ a: "a" }))
  const { json } = await boxsyncJson(["run", ".", ".", "--git", "--", "git status --porcelain && git ls-files"], box)
  expect(json.exec.stdout).toBe("a\n")
})
