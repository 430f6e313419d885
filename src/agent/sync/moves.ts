import { accessSync, constants, mkdirSync, renameSync } from "node:fs"
import { dirname } from "node:path"
import { foldersOf, type RelPath, TOP, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { codeOf } from "../../domain/text.ts"
import { closeToOthers, lstatIfPresent, randomId } from "../../fs/disk.ts"
import { realFolders } from "../../fs/disk-view.ts"
import { type Heritage, heritageOf, sameHeritage, writeAnew } from "./landing.ts"

/** One rename of the burst: a file, or a folder that is new with all that is in it. */
export interface Move {
  readonly path: RelPath
  from: string
  readonly to: string
}

/** A copy that waits beside its target, because no rename reaches there from the stage, or to get what that folder gives. */
export const isStandIn = (name: string): boolean => /^\.boxsync-[0-9a-f]{16}\.tmp$/.test(name)

/** For each staged path, what a rename replaces: the path itself, or the outermost of its folders that is not one yet. */
export const placesOf = (dest: string, paths: Iterable<RelPath>): Array<RelPath> => {
  const isRealFolder = realFolders(dest)
  const places = new Set<RelPath>()
  for (const path of paths) {
    if (!isRealFolder(TOP)) return [TOP]
    places.add(foldersOf(path).find((folder) => !isRealFolder(folder)) ?? path)
  }
  return [...places]
}

/** The fewest renames that bring these staged paths into dest. None of them leads through a link. */
export const planMoves = (stage: string, dest: string, paths: Iterable<RelPath>): Array<Move> =>
  placesOf(dest, paths).map((path) => ({ path, from: under(stage, path), to: under(dest, path) }))

/** Linux tells that two folders are on different mounts, even of one disk, before it looks for the file to rename. */
const isOtherMount = (stage: string, folder: string): boolean => {
  const absent = `.boxsync-${randomId()}.tmp`
  try {
    renameSync(`${stage}/${absent}`, `${folder}/${absent}`)
  } catch (cause) {
    if (codeOf(cause) === "EXDEV") return true
  }
  return lstatIfPresent(stage)?.dev !== lstatIfPresent(folder)?.dev
}

/** Does beforehand all that is likely to fail, so that a failure leaves dest wholly old. */
export const prepareMoves = async (
  stage: string,
  moves: ReadonlyArray<Move>,
  standIns: Array<string>,
  isPrivate: boolean,
  slices: Slices,
): Promise<void> => {
  if (moves.length === 0) return
  const ofStage = heritageOf(stage)
  /** For each folder: what it gives, if a rename from the stage will not do. */
  const heritages = new Map<string, Heritage | undefined>()
  for (const move of moves) {
    const folder = dirname(move.to)
    if (!heritages.has(folder)) {
      if (move.path === TOP) mkdirSync(folder, { recursive: true })
      accessSync(folder, constants.W_OK | constants.X_OK)
      const heritage = heritageOf(folder)
      heritages.set(folder, sameHeritage(heritage, ofStage) && !isOtherMount(stage, folder) ? undefined : heritage)
    }
    const heritage = heritages.get(folder)
    const isClosed = isPrivate && move.path === TOP
    if (isClosed) closeToOthers(move.from)
    if (heritage === undefined) continue
    const standIn = `${folder}/.boxsync-${randomId()}.tmp`
    standIns.push(standIn)
    await writeAnew(move.from, standIn, heritage, slices, isClosed ? 0o700 : 0o777)
    move.from = standIn
  }
}
