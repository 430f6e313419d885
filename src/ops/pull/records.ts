import { mkdirSync, readdirSync } from "node:fs"
import type { Changes } from "../../domain/tree.ts"
import { ifPresent, lstatIfPresent, randomId, removeAll } from "../../fs/disk.ts"
import type { Home } from "../../fs/home.ts"
import { StoredTree } from "../../fs/stored-tree.ts"
import { lastSynced, syncedFolder } from "../../fs/synced.ts"

/** What pulls moved is stored as what syncs moved is, as if it had gone to one more box. */
const PULLS = "pulls"
const WEEK_MS = 7 * 24 * 60 * 60 * 1000

/** Tells the hashes with which a local file, given by its real absolute path, last came from any box. */
export const lastPulled = (home: Home): ReturnType<typeof lastSynced> => lastSynced(home, PULLS)

export const recordPulled = (home: Home, folder: string, files: Changes): void => {
  const stored = new StoredTree(`${syncedFolder(home, PULLS, folder)}/pulled.tree`)
  const { tree } = stored.read()
  const next = tree.with(files)
  if (tree.changesTo(next).size > 0) stored.save(next, randomId())
}

/** A private folder for one pull. It also clears away those that are over a week old. */
export const newPullFolder = (home: Home): string => {
  const all = `${home.data}/pulls`
  for (const name of ifPresent(() => readdirSync(all)) ?? [])
    if (Date.now() - (lstatIfPresent(`${all}/${name}`)?.mtimeMs ?? 0) > WEEK_MS) removeAll(`${all}/${name}`)
  const folder = `${all}/${new Date().toISOString().slice(0, 10)}-${randomId()}`
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  return folder
}
