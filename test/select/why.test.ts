import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import type { WhyRequest } from "../../src/domain/why.ts"
import { why } from "../../src/front/operations/sync.ts"
import { commit, git, scratch, write } from "../support/disk.ts"
import { run, withSubmodules } from "./support.ts"

const folder = withSubmodules()
commit(folder, { "dist/kept.js": "", "src/a.ts": "", deleted: "", link: { link: "src" } })
fs.rmSync(join(folder, "deleted"))
git(folder, "worktree", "add", "-q", "wt")
write(folder, {
  ".gitignore": "*.log\n!keep.log\ndist/\n",
  "src/.gitignore": "\n/gen",
  ".boxsyncignore": "# big\n*.iso",
})
write(folder, { "a.log": "", "keep.log": "", "new.ts": "", "src/gen/x": "", "a.iso": "", "node_modules/x/i.js": "" })

it.each<[string, Partial<WhyRequest>, boolean, string, object?]>([
  ["src/a.ts", {}, true, "Git tracks it."],
  ["dist/kept.js", {}, true, "dist/ (.gitignore:3) does not apply"],
  ["new.ts", {}, true, "no rule ignores it"],
  ["keep.log", {}, true, "takes it back in", { file: ".gitignore", line: 2, pattern: "!keep.log" }],
  ["src", {}, true, "2 selected files"],
  ["mod/m.txt", {}, true, "submodule mod"],
  ["a.log", {}, false, "--include-ignored", { file: ".gitignore", line: 1, pattern: "*.log" }],
  ["src/gen/x", {}, false, "Git ignores it", { file: "src/.gitignore", line: 2, pattern: "/gen" }],
  ["a.iso", {}, false, "excludes it", { file: ".boxsyncignore", line: 2, pattern: "*.iso" }],
  ["src/a.ts", { exclude: ["src"] }, false, "--exclude src", { pattern: "src" }],
  ["node_modules/x/i.js", {}, false, "It lies in node_modules"],
  ["wt/a.txt", {}, false, "untracked repository"],
  [".git/config", {}, false, "never sent"],
  ["deleted", {}, false, "deleted from the disk"],
  ["link/a.ts", {}, false, "beyond the link link"],
  ["typo", {}, false, "does not exist"],
  ["a.log", { includeIgnored: true }, true, "--include-ignored"],
  ["a.log", { alsoPaths: ["a.log"] }, true, "named outright"],
  ["new.ts", { alsoPaths: ["src"] }, false, "not among"],
  ["deleted", { commit: "HEAD" }, true, "in commit"],
  ["new.ts", { commit: "HEAD" }, false, "--also new.ts"],
  ["mod/m.txt", { commit: "HEAD" }, false, "Pass --submodules"],
])("explains %s with %j", async (path, options, sent, says, rule) => {
  const { paths } = await run(why({ localPath: folder, paths: [path], ...options }, { voice: "cli" }))
  expect(paths).toEqual([{ path, sent, reason: expect.stringContaining(says), rule }])
})

it("takes absolute paths, and names the default list outside git", async () => {
  const plain = write(scratch(), { "x/dist/a": "", b: "" })
  expect((await run(why({ localPath: plain, paths: [join(plain, "x/dist/a"), "b", "."] }))).paths).toMatchObject([
    { path: "x/dist/a", sent: false, reason: expect.stringContaining("x/dist, which is on the list") },
    { path: "b", sent: true },
    { path: ".", sent: true },
  ])
})

it("refuses a path elsewhere, and none at all", async () => {
  for (const paths of [["../x"], []])
    await expect(run(why({ localPath: folder, paths }))).rejects.toMatchObject({ field: "paths" })
})
