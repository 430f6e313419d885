import { createHash } from "node:crypto"
import { readdirSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { MB } from "../../domain/limits.ts"
import { keyOf, writeWhole } from "../../fs/disk.ts"
import { findHome } from "../../fs/home.ts"
import { onDisk } from "../../fs/service.ts"
import { outerAttributes } from "../../git/attributes.ts"
import { isDownloaded } from "../../git/lfs.ts"
import { type CommitAt, type CommitFiles, checkoutModes, readCommitFiles } from "./commit-files.ts"
import type { Exclusion } from "./exclusion.ts"
import type { Picking } from "./picks.ts"

const FORMAT = "boxsync commit 1"
const MOST_BYTES = 128 * MB
const MOST_KEPT = 512

/** The settings that change what a checkout writes. */
const SETTINGS = /^(core\.(autocrlf|eol|ignorecase)|lfs\.storage|filter\..*)$/

const headerOf = (body: Buffer): string => `${FORMAT} ${createHash("sha1").update(body).digest("hex")}\n`

const load = (file: string): CommitFiles | undefined => {
  const stored = readFileSync(file)
  const body = stored.subarray(stored.indexOf("\n") + 1)
  if (stored.toString("latin1", 0, stored.length - body.length) !== headerOf(body)) return undefined
  const files: CommitFiles = JSON.parse(body.toString())
  if (files.lfs.some((lfs) => lfs.isDownloaded !== isDownloaded(lfs.object))) return undefined
  utimesSync(file, new Date(), new Date())
  return files
}

const dropOldest = (folder: string): void => {
  const newestFirst = readdirSync(folder)
    .map((name) => ({ file: join(folder, name), stats: statSync(join(folder, name)) }))
    .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs)
  let bytes = 0
  for (const [position, { file, stats }] of newestFirst.entries()) {
    bytes += stats.size
    if (position >= MOST_KEPT || (position > 0 && bytes > MOST_BYTES)) rmSync(file, { force: true })
  }
}

const store = (file: string, files: CommitFiles): void => {
  const body = Buffer.from(JSON.stringify(files))
  writeWhole(file, Buffer.concat([Buffer.from(headerOf(body)), body]))
  dropOldest(dirname(file))
}

/** As `readCommitFiles`, but remembered on disk. A cache that is damaged or cannot be written only costs time. */
export const cachedCommitFiles = (source: CommitAt, exclusion: Exclusion): Picking<CommitFiles> =>
  Effect.gen(function* () {
    const { repository, commit, at } = source
    const { folder, top, config } = repository
    const settings = [config.matching(SETTINGS), outerAttributes(repository), checkoutModes(repository)]
    const file = join(
      findHome(repository.git.caller.env).cache,
      "commits",
      keyOf(folder, top, commit, at, settings, exclusion.key),
    )
    const cached = Option.getOrUndefined(yield* Effect.option(onDisk(() => load(file))))
    if (cached !== undefined) return cached
    const files = yield* readCommitFiles(source, exclusion)
    if (!files.isFiltered) yield* Effect.ignore(onDisk(() => store(file, files)))
    return files
  })
