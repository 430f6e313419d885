import * as Effect from "effect/Effect"
import { Caller } from "../../domain/caller.ts"
import { under } from "../../domain/path.ts"
import { randomId } from "../../fs/disk.ts"
import { findHome, type Home } from "../../fs/home.ts"
import { type FsService, onDisk } from "../../fs/service.ts"
import { StoredTree } from "../../fs/stored-tree.ts"
import { lastSynced, syncedFolder } from "../../fs/synced.ts"

/** What pulls moved is stored as what syncs moved is, as if it had gone to one more box. */
const PULLS = "pulls"

export const callerHome: Effect.Effect<Home, never, Caller> = Effect.map(Caller, ({ env }) => findHome(env))

/** Tells the hashes with which a local file, given by its real absolute path, last came from any box. */
export const lastPulled = (home: Home): ReturnType<typeof lastSynced> => lastSynced(home, PULLS)

export const recordPulled: FsService["recordPulled"] = (folder, files) =>
  Effect.flatMap(callerHome, (home) =>
    onDisk(() => {
      const stored = new StoredTree(`${syncedFolder(home, PULLS, folder)}/pulled.tree`)
      const { tree } = stored.read()
      const next = tree.with(files)
      if (tree.changesTo(next).size > 0) stored.save(next, randomId())
    }),
  ).pipe(Effect.ignore)

export const neverMoved: FsService["neverMoved"] = (boxKey, folder, files) =>
  Effect.flatMap(callerHome, (home) =>
    onDisk(() => {
      const records = [lastSynced(home, boxKey), lastPulled(home)]
      return files.flatMap(({ path, local }) =>
        records.some((hashesOf) => hashesOf(under(folder, path)).some((hash) => hash === local?.hash)) ? [] : path,
      )
    }),
  )
