import { readdirSync } from "node:fs"
import type { Entry } from "../domain/entry.ts"
import { MOST_FILES, PATHS_SHOWN } from "../domain/limits.ts"
import { child, nameOf, type RelPath, STATE_FOLDER, shown, TOP, touchesGit, under } from "../domain/path.ts"
import { decodeChanges, encodeChanges } from "../domain/rows.ts"
import { Slices } from "../domain/slices.ts"
import { ifPresent, lstatIfPresent } from "../fs/disk.ts"
import { hashPath } from "../fs/hash.ts"
import { Sender } from "../fs/send.ts"
import type { Received } from "../wire/fields.ts"
import { Outflow } from "../wire/outflow.ts"
import type { Fetch, List } from "../wire/pull-messages.ts"
import { type Agent, Refusal } from "./context.ts"
import { realPlace } from "./place.ts"

const LIST_QUALITY = 1

/** Everything below `folder` that is no folder. Links are not followed. */
const walk = async (folder: string, isRoot: boolean, slices: Slices): Promise<Array<RelPath>> => {
  const paths: Array<RelPath> = []
  const folders = [TOP]
  for (const parent of folders) {
    for (const found of ifPresent(() => readdirSync(under(folder, parent), { withFileTypes: true })) ?? []) {
      const path = child(parent, found.name)
      if (touchesGit(found.name) || (isRoot && path === STATE_FOLDER)) continue
      if (found.name.includes("\uFFFD") && lstatIfPresent(under(folder, path)) === undefined)
        throw new Error(`The name of ${under(folder, path)} is not UTF-8. Rename it on the box.`)
      if (found.isDirectory()) folders.push(path)
      else paths.push(path)
    }
    if (paths.length > MOST_FILES)
      throw new Refusal("path", `${folder} holds over ${MOST_FILES} files. Pull a smaller folder.`)
    if (slices.isOver()) await slices.pause()
  }
  return paths
}

export const list = async ({ root, channel, beat }: Agent, request: Received<typeof List>): Promise<void> => {
  const slices = new Slices(channel.ended, beat)
  const place = realPlace(root, request.path, "path")
  const source = under(root, place)
  const stats = lstatIfPresent(source)
  if (!stats?.isFile() && !stats?.isDirectory())
    throw new Refusal(
      "path",
      `The box has no file or folder ${shown(request.path)} (${source}). Pass a path that counts from the root, so with dest in front.`,
    )
  if (touchesGit(request.path)) throw new Refusal("path", "path lies in .git, which is never pulled. Pass another.")

  const isFile = stats.isFile()
  const entries = new Map<RelPath, Entry>()
  const leftOut: Array<RelPath> = []
  for (const path of isFile ? [nameOf(request.path) as RelPath] : await walk(source, place === TOP, slices)) {
    const file = isFile ? source : under(source, path)
    const entry = await hashPath(file, slices)
    if (entry !== undefined) entries.set(path, entry)
    else if (lstatIfPresent(file) !== undefined) leftOut.push(path)
    if (slices.isOver()) await slices.pause()
  }
  const listed = {
    type: "listed" as const,
    isFile,
    leftOut: leftOut.length,
    leftOutPaths: leftOut.slice(0, PATHS_SHOWN),
  }
  await channel.send(listed, encodeChanges(entries), LIST_QUALITY)
}

export const fetch = async ({ root, channel, beat }: Agent, request: Received<typeof Fetch>): Promise<void> => {
  const source = under(root, realPlace(root, request.path, "path"))
  const outflow = new Outflow(channel, request.distance)
  const sender = new Sender(outflow, new Slices(channel.ended, beat))
  for (const [path, entry] of decodeChanges(request.body))
    if (entry !== undefined) await sender.send({ path, entry, source: request.isFile ? source : under(source, path) })
  await outflow.finish()
  await channel.send({ type: "fetched" })
}
