import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { commit, git, readCheckout, repo, scratch, write } from "../support/disk.ts"
import { lacksProgram } from "../support/needs.ts"
import { project, stamp } from "../sync/support.ts"
import { CONVERTED, cloneOf, withSubmodules } from "./support.ts"

const OLD = { ...CONVERTED, ".gitignore": "*.log\n", "app/mine/old": "old", "app/theirs": "1" }

/** Adds two commits to a repository. */
const grown = (origin = repo(), files = {}) => {
  commit(origin, { ...OLD, ...files })
  commit(origin, { "app/theirs": "2", "app/run.bat": "c\n" })
  return origin
}

/** A checkout's top, the repository that it came from, and the folder in it to sync. */
const cloned = (origin: string, ...options: string[]) => ({ top: cloneOf(origin, ...options), origin, below: "" })

const LFS = ["-c", "filter.lfs.process=git-lfs filter-process", "-c", "filter.lfs.required=true"]

const CHECKOUTS = {
  "a shallow clone": () => cloned(grown(), "--depth=2"),
  "a blobless clone": () => {
    const origin = grown()
    git(origin, "config", "uploadpack.allowFilter", "true")
    return cloned(origin, "--filter=blob:none")
  },
  "a SHA-256 repository": () => {
    const origin = scratch()
    git(origin, "init", "-q", "--object-format=sha256")
    return cloned(grown(origin))
  },
  "a subfolder of a linked worktree": () => {
    const [origin, top] = [grown(), scratch()]
    git(origin, "worktree", "add", "-q", top)
    return { top, origin, below: "app" }
  },
  "nested submodules": () => cloned(grown(withSubmodules()), "--recurse-submodules"),
  "Git LFS": () => {
    const origin = repo()
    git(origin, "lfs", "install", "--local")
    const checkout = cloned(grown(origin, { "app/.gitattributes": "theirs filter=lfs -text\n" }), ...LFS)
    git(checkout.top, "lfs", "fetch", "--all")
    return checkout
  },
}

it.for(Object.keys(CHECKOUTS))("syncs %s in every mode, as git would check it out", async (name, { skip }) => {
  if (name === "Git LFS" && lacksProgram("git-lfs")) skip()
  const { sync, onBox } = project()
  const { top, origin, below } = CHECKOUTS[name]()
  const [localPath, app] = [join(top, below), below === "app" ? "" : "app/"]
  const earlier = cloneOf(origin, "--recurse-submodules", ...LFS)
  git(earlier, "checkout", "-q", "HEAD~")
  const head = readCheckout(localPath)
  const index = git(top, "rev-parse", "--path-format=absolute", "--git-path", "index")
  const gitState = () => [stamp(index), git(top, "for-each-ref")]
  const before = gitState()

  expect(await sync({ localPath })).not.toHaveProperty("uncommitted")
  expect(onBox()).toEqual(head)
  const committed = { localPath, commit: "HEAD", submodules: true, prune: true }
  expect(await sync({ ...committed, baseline: "HEAD~" })).toMatchObject({ ok: true, sentFiles: 0, pruned: 0 })
  expect(onBox("app-baseline")).toEqual(readCheckout(join(earlier, below)))

  const [mine, theirs, old] = [`${app}mine`, `${app}theirs`, `${app}mine/old`]
  fs.rmSync(join(localPath, old))
  write(localPath, { [`${mine}/new`]: "new", [`${mine}/x.log`]: "", [theirs]: "3" })
  const withMine = { ...head, [old]: undefined, [`${mine}/new`]: "new" }
  await sync({ ...committed, alsoPaths: [mine], dest: "fresh" })
  expect(onBox("fresh")).toEqual(withMine)
  await sync({ localPath, alsoPaths: [mine], prune: true })
  expect(onBox()).toEqual(withMine)
  expect(await sync({ localPath, includeIgnored: true })).toMatchObject({
    uncommitted: { paths: [`?? ${mine}/new`, ` D ${old}`, ` M ${theirs}`] },
  })
  expect(onBox()).toEqual(readCheckout(localPath))
  expect(gitState()).toEqual(before)
})
