import { readdirSync } from "node:fs"
import * as Effect from "effect/Effect"
import { type Entry, FOLDER, UNREAD } from "../../domain/entry.ts"
import { child, nameOf, type RelPath, TOP, under } from "../../domain/path.ts"
import { type FoundPath, RULE_FILES, type SelectError, type Selection } from "../../domain/selection.ts"
import { ifPresent, lstatIfPresent } from "../../fs/disk.ts"
import { isRacyAt } from "../../fs/hash.ts"
import type { HashCache } from "../../fs/hash-cache.ts"
import type { Journal } from "../../fs/journal.ts"
import { inSlices } from "../../fs/service.ts"
import { asSelected, entryOf, type Scan } from "./scan.ts"

/**
 * Watches every folder in which a file could come to be selected. Says whether the selection, made from `selectedAt`
 * on, can have missed nothing that happened in a folder before its watch began.
 */
export const watchFolders = (
  selection: Selection,
  journal: Journal,
  selectedAt: number,
): Effect.Effect<boolean, SelectError> =>
  Effect.gen(function* () {
    let isGapless = true
    const checkUnchanged = (path: string): void => {
      isGapless &&= !isRacyAt(lstatIfPresent(path)?.ctimeMs ?? selectedAt, selectedAt)
    }
    const enter = (folder: RelPath, inner: Array<FoundPath>): void => {
      const absolute = under(selection.folder, folder)
      const isNew = journal.watch(folder)
      for (const dirent of ifPresent(() => readdirSync(absolute, { withFileTypes: true })) ?? []) {
        if (dirent.name === ".git") continue
        if (dirent.isDirectory()) inner.push({ path: child(folder, dirent.name), isFolder: true })
        else if (isNew && RULE_FILES.has(dirent.name)) checkUnchanged(`${absolute}/${dirent.name}`)
      }
      if (isNew) checkUnchanged(absolute)
    }
    for (let level: ReadonlySet<RelPath> = new Set([TOP]); level.size > 0 && journal.isWorking; ) {
      const inner: Array<FoundPath> = []
      yield* inSlices(async (slices) => {
        for (const folder of level) {
          enter(folder, inner)
          if (slices.isOver()) await slices.pause()
        }
      })
      level = yield* selection.admits(inner)
    }
    return isGapless
  })

/** Brings a scan up to date by looking only at the paths in `dirty`. Gives nothing if that is not enough. */
export const rescan = (
  { selection, tree, unread }: Scan,
  dirty: ReadonlySet<RelPath>,
  cache: HashCache,
  journal: Journal,
): Effect.Effect<Scan | undefined, SelectError> =>
  Effect.gen(function* () {
    const changes = new Map<RelPath, Entry | undefined>()
    const strangers: Array<FoundPath> = []
    const isEnough = yield* inSlices(async (slices) => {
      for (const path of new Set([...dirty, ...unread])) {
        if (slices.isOver()) await slices.pause()
        const stats = lstatIfPresent(under(selection.folder, path))
        const isFolder = stats?.isDirectory() ?? false
        const isSelected = tree.has(path) || selection.fromDisk.has(path)
        const fixed = selection.fixed.get(path)
        if (RULE_FILES.has(nameOf(path)) && dirty.has(path)) return false
        // What the disk has in place of a commit's file is of no account.
        if (fixed !== undefined && fixed.mode !== FOLDER) continue
        if (fixed !== undefined || (isFolder && isSelected)) return false
        // A new link to a file tells nothing of that file's other names.
        if (stats?.isFile() && stats.nlink > 1 && journal.alwaysCheck(path)) return false
        const entry = entryOf(cache, path, stats)
        if (!isSelected && (isFolder || entry !== undefined)) strangers.push({ path, isFolder })
        if (isSelected || entry !== undefined) changes.set(path, entry && asSelected(selection, path, entry))
      }
      return true
    })
    if (!isEnough) return undefined
    const admitted = strangers.length === 0 ? undefined : yield* selection.admits(strangers)
    for (const { path, isFolder } of strangers) {
      if (!admitted?.has(path)) changes.delete(path)
      else if (isFolder) return undefined
    }
    if (strangers.length > 0 && !(yield* selection.catchUp)) return undefined
    const stillUnread = [...changes.keys()].filter((path) => changes.get(path)?.hash === UNREAD)
    return { selection, tree: tree.with(changes), unread: stillUnread, heard: dirty }
  })
