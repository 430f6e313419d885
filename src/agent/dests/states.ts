// A state folder is named by a hash of its dest's place. This leads back from the one to the other, and clears the
// state of dests that are gone.

import { existsSync, readdirSync, renameSync } from "node:fs"
import * as v from "valibot"
import { child, type RelPath, STATE_FOLDER, TOP, touchesGit, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { keyOf, lstatIfPresent, quietly, randomId, readTextIfPresent, removeAll, writeWhole } from "../../fs/disk.ts"
import { Path } from "../../wire/fields.ts"
import { forgetBursts } from "../bursts.ts"
import { hasKeptCopies } from "../kept.ts"
import { stateFolderOf, statesFolderIn } from "../status.ts"
import { Lock } from "../sync/lock.ts"
import { isResumable } from "../sync/staging.ts"
import { isAwaited } from "./claim.ts"

const KEY = /^[0-9a-f]{20}$/
/** Long enough to break the lock of a process that has died. */
const LOCK_PATIENCE_MS = 40

const Name = v.object({ version: v.literal(1), dest: Path })

const namesIn = (root: string): Array<string> => quietly(() => readdirSync(statesFolderIn(root))) ?? []

const nameFileIn = (stateFolder: string): string => `${stateFolder}/name.json`

const readName = (root: string, key: string): RelPath | undefined => {
  const file = nameFileIn(`${statesFolderIn(root)}/${key}`)
  const dest = quietly(() => v.parse(Name, JSON.parse(readTextIfPresent(file) ?? "")).dest)
  return dest !== undefined && keyOf(dest) === key ? dest : undefined
}

const writeName = (root: string, dest: RelPath): void =>
  quietly(() => writeWhole(nameFileIn(stateFolderOf(root, dest)), JSON.stringify({ version: 1, dest }), 0o644))

/** Notes which dest a state folder belongs to. */
export const nameState = (root: string, dest: RelPath): void => {
  if (readName(root, keyOf(dest)) === undefined) writeName(root, dest)
}

/** The places that have a state, as far as that is on record. */
export const namedPlaces = (root: string): Array<RelPath> => namesIn(root).flatMap((key) => readName(root, key) ?? [])

/** A folder that cannot be looked at may still be there. */
export const isGone = (root: string, place: RelPath): boolean =>
  quietly(() => lstatIfPresent(under(root, place)) === undefined) ?? false

/** The first release kept no names, so its dests are sought, outermost first. Gives the keys that no folder has. */
const nameByWalking = async (
  root: string,
  keys: ReadonlyArray<string>,
  mostFolders: number,
  slices: Slices,
): Promise<Array<string>> => {
  const sought = new Set(keys)
  const folders = [TOP]
  for (const [walked, folder] of folders.entries()) {
    if (sought.delete(keyOf(folder))) writeName(root, folder)
    if (sought.size === 0 || walked >= mostFolders) return []
    for (const found of quietly(() => readdirSync(under(root, folder), { withFileTypes: true })) ?? []) {
      const path = child(folder, found.name)
      if (found.isDirectory() && path !== STATE_FOLDER && !touchesGit(found.name)) folders.push(path)
    }
    if (slices.isOver()) await slices.pause()
  }
  return [...sought]
}

/** The caller holds the lock, which goes too. A waiting sync must never find the folder half deleted. */
export const discardState = (stateFolder: string): void => {
  const aside = `${stateFolder}.${randomId()}.tmp`
  renameSync(stateFolder, aside)
  removeAll(aside)
}

const discardIfIdle = async (stateFolder: string, isStillGone: () => boolean): Promise<void> => {
  const lock = new Lock(stateFolder, randomId())
  await lock.take(AbortSignal.timeout(LOCK_PATIENCE_MS), () => {})
  try {
    if (isStillGone() && ![isAwaited, isResumable, hasKeptCopies].some((keeps) => keeps(stateFolder)))
      discardState(stateFolder)
  } finally {
    lock.release()
  }
}

/** Clears the state of every dest that is gone, but for the caller's `own`. A search for nameless dests gives up after `mostFolders`. */
export const sweepStates = async (root: string, mostFolders: number, slices: Slices, own?: RelPath): Promise<void> => {
  const folder = statesFolderIn(root)
  const names = namesIn(root)
  for (const name of names) if (name.endsWith(".tmp")) quietly(() => removeAll(`${folder}/${name}`))
  const places = new Map(names.filter((name) => KEY.test(name)).map((key) => [key, readName(root, key)]))
  const nameless = [...places.keys()].filter((key) => places.get(key) === undefined)
  const gone = [...places.values()].filter(
    (place): place is RelPath => place !== undefined && place !== own && isGone(root, place),
  )
  for (const key of [
    ...gone.map((place) => keyOf(place)),
    ...(await nameByWalking(root, nameless, mostFolders, slices)),
  ]) {
    // A sync may have come and gone meanwhile, and then it has left a name.
    const isStillGone = (): boolean => {
      const place = readName(root, key)
      return place === undefined || isGone(root, place)
    }
    await discardIfIdle(`${folder}/${key}`, isStillGone).catch(() => {})
    if (slices.isOver()) await slices.pause()
  }
  forgetBursts(
    root,
    gone.filter((place) => !existsSync(stateFolderOf(root, place))),
  )
}
