import { existsSync, readdirSync, rmdirSync, statSync } from "node:fs"
import { basename, dirname, relative } from "node:path"
import * as v from "valibot"
import { isRelPath, type RelPath } from "../domain/path.ts"
import type { Tree } from "../domain/tree.ts"
import { ifPresent, keyOf, quietly, readTextIfPresent, removeAll, writeWhole } from "./disk.ts"
import type { Home } from "./home.ts"
import { StoredTree } from "./table-file.ts"

/** The files about one dest begin with its key. */
const DEST_KEY = /^[0-9a-f]{20}/
/** The first release kept no names, so nobody can ask whether the dests of its records are still there. */
const NAMELESS_KEPT_MS = 30 * 24 * 60 * 60 * 1000

const StoredName = v.object({
  version: v.literal(1),
  boxKey: v.string(),
  folder: v.string(),
  dest: v.custom<RelPath>((text) => typeof text === "string" && isRelPath(text)),
})

/** From which real local folder to which dest. */
export type SyncName = Omit<v.InferOutput<typeof StoredName>, "version">

/** Holds the trees that went from one real local folder to one box, a file for each dest. */
export const syncedFolder = (home: Home, boxKey: string, localFolder: string): string =>
  `${home.cache}/synced/${keyOf(boxKey, localFolder)}`

/** Tells the hashes with which a local file, given by its real absolute path, last went to each dest on this box. */
export const lastSynced = (home: Home, boxKey: string): ((file: string) => ReadonlyArray<string>) => {
  const trees = new Map<string, ReadonlyArray<Tree>>()
  const treesOf = (localFolder: string): ReadonlyArray<Tree> => {
    const folder = syncedFolder(home, boxKey, localFolder)
    const names = (ifPresent(() => readdirSync(folder)) ?? []).filter((name) => name.endsWith(".tree"))
    return names.map((name) => new StoredTree(`${folder}/${name}`).read().tree)
  }
  return (file) => {
    const hashes: Array<string> = []
    for (let folder = file; folder !== dirname(folder); ) {
      folder = dirname(folder)
      if (!trees.has(folder)) trees.set(folder, treesOf(folder))
      for (const tree of trees.get(folder) ?? []) {
        const entry = tree.get(relative(folder, file) as RelPath)
        if (entry !== undefined) hashes.push(entry.hash)
      }
    }
    return hashes
  }
}

/** Notes what the files that begin with `stem` are about, since their names are hashes. */
export const nameSync = (stem: string, name: SyncName): void => {
  if (!existsSync(`${stem}.name`)) quietly(() => writeWhole(`${stem}.name`, JSON.stringify({ version: 1, ...name })))
}

const namesIn = (folder: string): Array<string> => quietly(() => readdirSync(folder)) ?? []

const removeRecord = (stem: string): void => {
  const folder = dirname(stem)
  for (const name of namesIn(folder)) if (name.startsWith(basename(stem))) quietly(() => removeAll(`${folder}/${name}`))
  quietly(() => rmdirSync(folder))
}

/** The syncs to one box that this machine remembers. On the way, it drops old records that have no name. */
export const rememberedSyncs = (home: Home, boxKey: string): Array<SyncName> =>
  namesIn(`${home.cache}/synced`).flatMap((key) => {
    const folder = `${home.cache}/synced/${key}`
    const stems = new Set(namesIn(folder).flatMap((name) => DEST_KEY.exec(name)?.[0] ?? []))
    return [...stems].flatMap((destKey) => {
      const stem = `${folder}/${destKey}`
      const name = quietly(() => v.parse(StoredName, JSON.parse(readTextIfPresent(`${stem}.name`) ?? "")))
      if (name !== undefined) return name.boxKey === boxKey ? name : []
      const savedAt = quietly(() => statSync(`${stem}.tree`).mtimeMs) ?? Date.now()
      if (Date.now() - savedAt > NAMELESS_KEPT_MS) removeRecord(stem)
      return []
    })
  })

/** A checkout's hashes go too, if it is gone itself. */
export const forgetSyncs = (home: Home, syncs: ReadonlyArray<SyncName>): void => {
  for (const { boxKey, folder, dest } of syncs) {
    removeRecord(`${syncedFolder(home, boxKey, folder)}/${keyOf(dest)}`)
    if (!existsSync(folder)) quietly(() => removeAll(`${home.cache}/hashes/${keyOf(folder)}`))
  }
}
