import { readdirSync } from "node:fs"
import * as v from "valibot"
import { isWithin, type RelPath, STATE_FOLDER, TOP } from "../domain/path.ts"
import { keyOf, lstatIfPresent, quietly, randomId, readTextIfPresent, removeAll, writeWhole } from "../fs/disk.ts"
import { Path } from "../wire/fields.ts"

// Each place that a checkout has changed has one file, which gets a new name at every change. So one listing before a
// command and one after it show what landed meanwhile, through whichever agent.

const KEPT_MS = 7 * 24 * 3600 * 1000
/** Past this many files, those older than `KEPT_MS` go. */
const MOST_UNSWEPT = 200

const BurstRecord = v.object({ version: v.literal(1), place: Path, source: v.string() })

const folderIn = (root: string): string => `${root}/${STATE_FOLDER}/bursts`

/** With the drafts that killed agents have left. */
const allNamesIn = (root: string): Array<string> => quietly(() => readdirSync(folderIn(root))) ?? []

const namesIn = (root: string): Array<string> => allNamesIn(root).filter((name) => !name.endsWith(".tmp"))

/** Call it before and after a burst, since a command may end or start in the middle of one. */
export const recordBurst = (root: string, place: RelPath, source: string): void => {
  const folder = folderIn(root)
  const key = keyOf(place, source)
  const names = allNamesIn(root)
  writeWhole(`${folder}/${key}.${randomId()}`, JSON.stringify({ version: 1, place, source }), 0o644)
  const isOld = (name: string): boolean => Date.now() - (lstatIfPresent(`${folder}/${name}`)?.mtimeMs ?? 0) > KEPT_MS
  for (const name of names)
    if (name.startsWith(key) || (names.length > MOST_UNSWEPT && isOld(name))) removeAll(`${folder}/${name}`)
}

/** For dests that are gone. */
export const forgetBursts = (root: string, dests: ReadonlyArray<RelPath>): void => {
  for (const name of dests.length === 0 ? [] : namesIn(root)) {
    const file = `${folderIn(root)}/${name}`
    const place = quietly(() => v.parse(BurstRecord, JSON.parse(readTextIfPresent(file) ?? "")).place)
    if (place !== undefined && dests.some((dest) => isWithin(place, dest))) quietly(() => removeAll(file))
  }
}

/** Gives a function that tells which checkouts have changed `tree`, or a dest around it, since this call. */
export const watchBursts = (root: string, tree: RelPath): (() => Array<string>) => {
  const before = new Set(namesIn(root))
  // The root holds every dest, and a command there is about none of them in particular.
  const touchesTree = (place: RelPath): boolean => isWithin(tree, place) || (tree !== TOP && isWithin(place, tree))
  const since = (): Array<string> => {
    const texts = namesIn(root).flatMap((name) =>
      before.has(name) ? [] : [readTextIfPresent(`${folderIn(root)}/${name}`)],
    )
    // A later burst has just renamed one.
    if (texts.includes(undefined)) return since()
    const records = texts.flatMap((text) => quietly(() => v.parse(BurstRecord, JSON.parse(text as string))) ?? [])
    return [...new Set(records.flatMap(({ place, source }) => (touchesTree(place) ? source : [])))]
  }
  return since
}
