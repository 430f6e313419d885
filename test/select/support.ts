import { execFileSync, spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Caller } from "../../src/domain/caller.ts"
import { type Entry, FOLDER, LINK, withExecutable } from "../../src/domain/entry.ts"
import type { RelPath } from "../../src/domain/path.ts"
import type { Selection } from "../../src/domain/selection.ts"
import { Slices } from "../../src/domain/slices.ts"
import type { SyncRequest } from "../../src/domain/sync-request.ts"
import { Tree } from "../../src/domain/tree.ts"
import { asCall } from "../../src/front/operations/call.ts"
import { DiskView } from "../../src/fs/disk-view.ts"
import { hashBytes, hashPath } from "../../src/fs/hash.ts"
import type { Git } from "../../src/git/service.ts"
import { gitLayer } from "../../src/source/git-layer.ts"
import { select } from "../../src/source/select/select.ts"
import { commit, git, repo, scratch, write } from "../support/disk.ts"
import { lacks } from "../support/needs.ts"

export type Options = Partial<SyncRequest>

/** Rejects with the typed error itself. */
export const run = async <A, E>(effect: Effect.Effect<A, E, Git | Caller>, voice?: "cli") => {
  const called = asCall({ voice })(Effect.provide(effect, gitLayer))
  return Either.getOrThrowWith(await Effect.runPromise(Effect.either(called)), (error) => error)
}

export const pick = (localPath: string, options: Options = {}, field?: "baseline") =>
  run(select({ localPath, ...options }, field))

/** Lets what was just written become old enough to be trusted. */
export const settle = () => setTimeout(50)

/** What a sync's scan makes of a selection. */
export const scan = async (selection: Selection) => {
  const entries = selection.fixed.toMap()
  const disk = new DiskView(selection.folder)
  for (const [path, executable] of selection.fromDisk) {
    if (!disk.hasEntry(path)) continue
    const { mode, hash, size } = (await hashPath(join(selection.folder, path), new Slices())) as Entry
    entries.set(path, withExecutable({ mode, hash, size }, executable ?? (mode & 0o100) !== 0))
  }
  return Tree.of(entries)
}

/** The selected paths, with a slash after an empty folder. */
export const listed = async (localPath: string, options: Options = {}) =>
  [...(await scan(await pick(localPath, options))).toMap()]
    .map(([path, { mode }]) => (mode === FOLDER ? `${path}/` : path))
    .sort()

const asFound = (paths: string[]) =>
  paths.map((path) => ({ path: path.replace(/\/$/, "") as RelPath, isFolder: path.endsWith("/") }))

const among = (paths: string[], chosen: ReadonlySet<string>) =>
  paths.filter((path) => chosen.has(path.replace(/\/$/, "")))

/** Those of `paths` that are protected. A folder ends in a slash. */
export const protectedOf = async (selection: Selection, paths: string[]) =>
  among(paths, await run(selection.protects(asFound(paths))))

export const admittedOf = async (selection: Selection, paths: string[]) =>
  among(paths, await run(selection.admits(asFound(paths))))

/** A commit's files as they would be sent. Each is checked against the hash and size that were promised. */
export const contentsOf = (selection: Selection, order?: string[]) =>
  run(
    Effect.scoped(
      Effect.gen(function* () {
        const paths = selection.fixed.pathsWhere(({ mode }) => mode !== FOLDER)
        const open = yield* selection.open(paths)
        const contents: Record<string, string> = {}
        for (const path of (order as RelPath[] | undefined) ?? paths) {
          const source = yield* Effect.promise(async () => open(path))
          const { mode, hash, size } = selection.fixed.get(path) as Entry
          const bytes = Buffer.isBuffer(source)
            ? source
            : mode === LINK
              ? fs.readlinkSync(source, "buffer")
              : fs.readFileSync(source)
          if (hashBytes(bytes) !== hash || bytes.length !== size) throw new Error(`${path} is not what was promised`)
          contents[path] = bytes.toString()
        }
        return contents
      }),
    ),
  )

export const cloneOf = (origin: string, ...options: string[]) => {
  const folder = scratch()
  git(folder, "clone", "-q", ...options, `file://${origin}`, ".")
  return folder
}

/** Files that a checkout or an archive changes on their way out of git. */
export const CONVERTED = {
  ".gitattributes":
    "tests export-ignore\nv.txt export-subst\n*.bat eol=crlf\nid.c ident\n*.ps1 working-tree-encoding=UTF-16LE\n",
  "tests/t.js": "t\n",
  "v.txt": "$Format:%H$\n",
  "app/run.bat": "a\nb\n",
  "app/id.c": "$Id$\n",
  "app/s.ps1": Buffer.from("é\n", "utf16le"),
  "app/tool": { text: "#!/bin/sh\n", mode: 0o755 },
  "app/link": { link: "run.bat" },
  "app/empty": "",
}

/** A repository with the submodule `mod`, which has the submodule `inner`. */
export const withSubmodules = () => {
  const middle = repo({ "m.txt": "m", ".gitignore": "out/\n" })
  git(middle, "submodule", "add", "-q", repo({ "i.txt": "i" }), "inner")
  commit(middle)
  const top = repo({ "a.txt": "a", ".gitignore": "*.log\n" })
  git(top, "submodule", "add", "-q", middle, "mod")
  git(top, "submodule", "update", "-q", "--init", "--recursive")
  commit(top)
  return top
}

/** Runs `work` with these variables set. */
export const withEnv = async <A>(variables: Record<string, string>, work: () => Promise<A>) => {
  const before = { ...process.env }
  Object.assign(process.env, variables)
  try {
    return await work()
  } finally {
    for (const name of Object.keys(variables))
      if (name in before) process.env[name] = before[name]
      else delete process.env[name]
  }
}

/** Runs `work` with a git that first runs these shell lines, to which the real one is `$REAL_GIT`. */
export const withGit = <A>(lines: string, work: () => Promise<A>) => {
  const REAL_GIT = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim()
  const text = `#!/bin/sh\n${lines}\nexec "$REAL_GIT" "$@"\n`
  return withEnv({ REAL_GIT, PATH: `${write(scratch(), { git: { text, mode: 0o755 } })}:${process.env.PATH}` }, work)
}

const DROP = ["--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-dac_override,-dac_read_search"]
const isRoot = process.getuid?.() === 0

/** For `withGit`. Permissions do not bind root, so there git runs without the right to pass them by. */
export const HEED_PERMISSIONS = isRoot ? `exec setpriv ${DROP.join(" ")} "$REAL_GIT" "$@"` : ""
export const lacksPermissions = lacks("setpriv", !isRoot || spawnSync("setpriv", [...DROP, "true"]).status === 0)
