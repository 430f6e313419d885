import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Caller } from "../../domain/caller.ts"
import type { FsError } from "../../domain/errors.ts"
import { under } from "../../domain/path.ts"
import { ifPresent, lstatIfPresent, quietly, randomId, readTextIfPresent, removeAll } from "../../fs/disk.ts"
import { findHome, type Home } from "../../fs/home.ts"
import { isAlive, ownProcess } from "../../fs/processes.ts"
import { type LocalPulls, onDisk } from "../../fs/service.ts"
import { lastSynced, syncedFolder } from "../../fs/synced.ts"
import { StoredTree } from "../../fs/table-file.ts"

const WEEK_MS = 7 * 24 * 60 * 60 * 1000
const INCOMING = "incoming-"
const DRAFT = /\/\.boxsync-[0-9a-f]{16}$/

export interface PullFolder {
  readonly incoming: string
  readonly keptIn: string
  /** A free path in a local folder. If the pull is killed, the next one removes what lies there. */
  readonly draftIn: (folder: string) => string
}

export const callerHome: Effect.Effect<Home, never, Caller> = Effect.map(Caller, ({ env }) => findHome(env))

export const pullsFolder: LocalPulls["folder"] = Effect.map(callerHome, ({ data }) => `${data}/pulls`)

/** Leaves only what was replaced. */
const clearUp = (own: string): void => {
  const draft = readTextIfPresent(`${own}/draft`)
  if (draft !== undefined && DRAFT.test(draft)) rmSync(draft, { force: true })
  const spent = existsSync(`${own}/replaced`) ? readdirSync(own).filter((name) => name !== "replaced") : [""]
  for (const name of spent) removeAll(`${own}/${name}`)
}

const wasKilled = (own: string): boolean =>
  /\/[\d-]{11}[0-9a-f]+$/.test(own) &&
  readdirSync(own).some((name) => name.startsWith(INCOMING) && isAlive(name.slice(INCOMING.length)) === false)

export const tidyPulls: LocalPulls["tidy"] = Effect.flatMap(pullsFolder, (all) =>
  onDisk(() => {
    for (const name of ifPresent(() => readdirSync(all)) ?? []) {
      const own = `${all}/${name}`
      if (Date.now() - (lstatIfPresent(own)?.mtimeMs ?? 0) > WEEK_MS) quietly(() => removeAll(own))
      else quietly(() => wasKilled(own) && clearUp(own))
    }
  }),
).pipe(Effect.ignore)

export const openPullFolder: Effect.Effect<PullFolder, FsError, Caller | Scope.Scope> = Effect.gen(function* () {
  const own = `${yield* pullsFolder}/${new Date().toISOString().slice(0, 10)}-${randomId()}`
  const incoming = `${own}/${INCOMING}${ownProcess()}`
  yield* Effect.acquireRelease(
    onDisk(() => mkdirSync(incoming, { recursive: true, mode: 0o700 })),
    () => Effect.ignore(onDisk(() => clearUp(own))),
  )
  const draftIn = (folder: string): string => {
    const draft = `${folder}/.boxsync-${randomId()}`
    writeFileSync(`${own}/draft`, draft)
    return draft
  }
  return { incoming, keptIn: `${own}/replaced`, draftIn }
})

/** What pulls moved is stored as what syncs moved is, as if it had gone to one more box. */
const PULLS = "pulls"

/** Tells the hashes with which a local file, given by its real absolute path, last came from any box. */
export const lastPulled = (home: Home): ReturnType<typeof lastSynced> => lastSynced(home, PULLS)

export const recordPulled: LocalPulls["record"] = (folder, files) =>
  Effect.flatMap(callerHome, (home) =>
    onDisk(() => {
      const stored = new StoredTree(`${syncedFolder(home, PULLS, folder)}/pulled.tree`)
      const { tree } = stored.read()
      const next = tree.with(files)
      if (tree.changesTo(next).size > 0) stored.save(next, randomId())
    }),
  ).pipe(Effect.ignore)

export const neverMoved: LocalPulls["neverMoved"] = (boxKey, folder, files) =>
  Effect.flatMap(callerHome, (home) =>
    onDisk(() => {
      const records = [lastSynced(home, boxKey), lastPulled(home)]
      return files.flatMap(({ path, local }) =>
        records.some((hashesOf) => hashesOf(under(folder, path)).some((hash) => hash === local?.hash)) ? [] : path,
      )
    }),
  )
