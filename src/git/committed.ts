import { createHash } from "node:crypto"
import { readlinkSync, realpathSync } from "node:fs"
import { dirname, relative } from "node:path"
import * as Effect from "effect/Effect"
import type { Caller } from "../domain/caller.ts"
import { GitError } from "../domain/errors.ts"
import { type RelPath, under } from "../domain/path.ts"
import type { SelectError } from "../domain/selection.ts"
import { ifPresent } from "../fs/disk.ts"
import { DiskView } from "../fs/disk-view.ts"
import { onDisk } from "../fs/service.ts"
import { listHead } from "./commits.ts"
import { callerGit } from "./process.ts"
import { isSha1 } from "./records.ts"
import { findRepository, nearestMarker, type Repository } from "./repository.ts"

const linkId = (link: string, like: string): string => {
  const text = readlinkSync(link, "buffer")
  const hash = createHash(isSha1(like) ? "sha1" : "sha256")
  return hash.update(`blob ${text.length}\0`).update(text).digest("hex")
}

const quotedLine = (path: string): string => `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"\n`

const committedIn = (repository: Repository, paths: Array<RelPath>): Effect.Effect<Array<RelPath>, SelectError> =>
  Effect.gen(function* () {
    const { git, folder } = repository
    const ids = new Map((yield* listHead(repository, paths)).map(({ path, id }) => [path, id]))
    const disk = new DiskView(folder)
    const ofKind = (kind: string): Array<RelPath> => paths.filter((path) => ids.has(path) && disk.kindOf(path) === kind)
    const files = yield* onDisk(() => ofKind("file"))
    const links = yield* onDisk(() =>
      ofKind("link").filter((path) => linkId(under(folder, path), ids.get(path) as string) === ids.get(path)),
    )
    // Git hashes the files, so that line endings and filters count as they do for a commit.
    const input = files.map(quotedLine).join("")
    const hashed = (yield* git.run(folder, ["hash-object", "--stdin-paths"], { input })).stdout.toString().split("\n")
    return [...links, ...files.filter((path, at) => hashed[at] === ids.get(path))]
  })

/** Each file is compared with the HEAD of the repository or submodule that it lies in. */
export const committed = (
  folder: string,
  paths: ReadonlyArray<RelPath>,
): Effect.Effect<ReadonlySet<RelPath>, GitError, Caller> =>
  Effect.gen(function* () {
    const real = yield* onDisk(() => ifPresent(() => realpathSync.native(folder)))
    const same = new Set<RelPath>()
    if (real === undefined) return same
    const byTop = new Map<string, Map<RelPath, RelPath>>()
    for (const path of paths) {
      const file = under(real, path)
      const top = nearestMarker(dirname(file))
      if (top !== undefined) byTop.set(top, (byTop.get(top) ?? new Map()).set(relative(top, file), path))
    }
    for (const [top, asked] of byTop) {
      const repository = yield* findRepository(yield* callerGit, top)
      if (repository?.top !== top) continue
      for (const path of yield* committedIn(repository, [...asked.keys()])) same.add(asked.get(path) as RelPath)
    }
    return same
  }).pipe(Effect.catchTag("FsError", ({ message, cause }) => new GitError({ message, cause })))
