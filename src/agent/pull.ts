import { readdirSync, realpathSync } from "node:fs"
import type { Entry } from "../domain/entry.ts"
import { matcherOf } from "../domain/glob.ts"
import { MOST_FILES, PATHS_SHOWN } from "../domain/limits.ts"
import {
  child,
  foldersOf,
  nameOf,
  type RelPath,
  relativeTo,
  STATE_FOLDER,
  shown,
  TOP,
  touchesGit,
  under,
} from "../domain/path.ts"
import { decodeChanges, encodeChanges } from "../domain/rows.ts"
import { Slices } from "../domain/slices.ts"
import { ifPresent, lstatIfPresent } from "../fs/disk.ts"
import { hashGrowing } from "../fs/hash.ts"
import { Sender } from "../fs/send.ts"
import type { Received } from "../wire/fields.ts"
import { Outflow } from "../wire/outflow.ts"
import type { Fetch, List } from "../wire/pull-messages.ts"
import { LIST_QUALITY } from "../wire/sync-messages.ts"
import { type Agent, Refusal } from "./context.ts"
import { ancestorsOf, keptFolderAround } from "./kept.ts"
import { realPlace } from "./place.ts"
import { readStatus, stateFolderOf } from "./status.ts"

/** Of the box's own state, only the files that a sync overwrote can be pulled. */
const placeToPull = (root: string, path: RelPath): RelPath => {
  if (keptFolderAround(path) === undefined) return realPlace(root, path, "path")
  if (ifPresent(() => realpathSync.native(under(root, path))) === under(root, path)) return path
  throw new Refusal("path", `The box has no ${path}. What a sync overwrites is kept for a week, and then cleared away.`)
}

/** Everything below `folder`, with the folders apart. Links are not followed. */
const walk = async (
  folder: string,
  isLeftOut: (path: RelPath) => boolean,
  slices: Slices,
): Promise<{ readonly paths: Array<RelPath>; readonly folders: Array<RelPath> }> => {
  const paths: Array<RelPath> = []
  const folders = [TOP]
  for (const parent of folders) {
    for (const found of ifPresent(() => readdirSync(under(folder, parent), { withFileTypes: true })) ?? []) {
      const path = child(parent, found.name)
      if (touchesGit(found.name) || isLeftOut(path)) continue
      if (found.name.includes("\uFFFD") && lstatIfPresent(under(folder, path)) === undefined)
        throw new Error(`The name of ${under(folder, path)} is not UTF-8. Rename it on the box, or exclude it.`)
      if (found.isDirectory()) folders.push(path)
      else paths.push(path)
    }
    if (paths.length > MOST_FILES)
      throw new Refusal("path", `${folder} holds over ${MOST_FILES} files. Pull a smaller folder.`)
    if (slices.isOver()) await slices.pause()
  }
  return { paths, folders }
}

const destsAmong = (root: string, folders: ReadonlyArray<RelPath>): Array<{ dest: RelPath; source: string }> =>
  [...new Set(folders)].flatMap((dest) => {
    const source = lstatIfPresent(stateFolderOf(root, dest)) && readStatus(root, dest)?.source
    return source === undefined ? [] : { dest, source }
  })

export const list = async ({ root, channel, beat }: Agent, request: Received<typeof List>): Promise<void> => {
  const slices = new Slices(channel.ended, beat)
  const place = placeToPull(root, request.path)
  const source = under(root, place)
  const stats = lstatIfPresent(source)
  if (!stats?.isFile() && !stats?.isDirectory())
    throw new Refusal(
      "path",
      `The box has no file or folder ${shown(request.path)} (${source}). Pass a path that counts from the root, so with dest in front.`,
    )
  if (touchesGit(request.path)) throw new Refusal("path", "path lies in .git, which is never pulled. Pass another.")

  const isFile = stats.isFile()
  const matchers = (request.exclude ?? []).map(matcherOf)
  const isLeftOut = (path: RelPath): boolean =>
    child(place, path) === STATE_FOLDER || matchers.some((matches) => matches(path))
  const { paths, folders } = isFile
    ? { paths: [nameOf(request.path) as RelPath], folders: [] }
    : await walk(source, isLeftOut, slices)
  const entries = new Map<RelPath, Entry>()
  const leftOut: Array<RelPath> = []
  for (const path of paths) {
    const file = isFile ? source : under(source, path)
    const entry = await hashGrowing(file, slices)
    if (entry !== undefined) entries.set(path, entry)
    else if (lstatIfPresent(file) !== undefined) leftOut.push(path)
    if (slices.isOver()) await slices.pause()
  }

  const keptIn = keptFolderAround(place)
  const dests = keptIn ? [] : destsAmong(root, [TOP, ...foldersOf(place), ...folders.map((one) => child(place, one))])
  const listed = { isFile, place, dests, leftOut: leftOut.length, leftOutPaths: leftOut.slice(0, PATHS_SHOWN) }
  await channel.send({ type: "listed", ...listed, isOverwritten: !!keptIn }, encodeChanges(entries), LIST_QUALITY)
  if (keptIn === undefined) return
  const ancestors = ancestorsOf(under(root, keptIn)).read().tree
  const within = relativeTo(keptIn, place)
  const written = new Map(paths.map((path) => [path, ancestors.get(isFile ? within : child(within, path))]))
  await channel.send({ type: "written" }, encodeChanges(written), LIST_QUALITY)
}

export const fetch = async ({ root, channel, beat }: Agent, request: Received<typeof Fetch>): Promise<void> => {
  const source = under(root, placeToPull(root, request.path))
  const outflow = new Outflow(channel, request.distance)
  const sender = new Sender(outflow, new Slices(channel.ended, beat))
  for (const [path, entry] of decodeChanges(request.body))
    if (entry !== undefined)
      await sender.send({ path, entry, source: request.isFile ? source : under(source, path), mayGrow: true })
  await outflow.finish()
  await channel.send({ type: "fetched" })
}
