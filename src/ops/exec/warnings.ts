// The reasons why a command may not have run on the files that its caller has in mind.
import * as Effect from "effect/Effect"
import type { DestAround } from "../../box/endpoint.ts"
import { Box, type BoxRef, type SyncNews } from "../../box/service.ts"
import { type Caller, hearing } from "../../domain/caller.ts"
import { foldersOf, type RelPath, shown, TOP } from "../../domain/path.ts"
import { plural, printable, someOf } from "../../domain/text.ts"
import type { FinishedCommand } from "./command.ts"

export const destNames = (dests: SyncNews["failed"]): Array<string> =>
  dests.map((dest) => (dest === undefined ? "a folder" : shown(dest)))

export const notSyncedWarning = (box: BoxRef, { failed }: SyncNews): string | false =>
  failed.length > 0 &&
  `NOT SYNCED: the last sync to ${someOf(destNames(failed))} on box ${box.id} did not succeed, so this command may have run on old files. Sync again before you trust its result.`

export const treeChangedWarning = (
  { changedBy = [], cwd }: Pick<FinishedCommand, "changedBy" | "cwd">,
  ownSource: string | undefined,
): string | false => {
  const others = changedBy.filter((source) => source !== ownSource)
  const cure =
    others.length > 0 && ownSource !== undefined
      ? "Give each checkout its own dest, then run it again."
      : "Run it again."
  return (
    changedBy.length > 0 &&
    `TREE CHANGED: a sync from ${someOf(others.length > 0 ? others : changedBy)} changed ${printable(shown(cwd))} while this command ran, so its result may be about other files. ${cure}`
  )
}

const SYNC_AGAIN = "Sync again before you trust its result."

/** For a dest that this process has synced, and another checkout after it. */
export const overrunWarning = (box: BoxRef, dest: DestAround | undefined): Effect.Effect<string | false, never, Box> =>
  Effect.gen(function* () {
    const synced = dest?.source === undefined ? undefined : yield* (yield* Box).syncedHere.get(box, dest.folder)
    return (
      synced !== undefined &&
      dest !== undefined &&
      dest.source !== synced.source &&
      `OUT OF DATE: another checkout (${printable(dest.source ?? "")}) has synced to ${printable(shown(dest.folder))} since you did, so this command ran on its files. ${SYNC_AGAIN}`
    )
  })

/** For a command in a dest that this process has synced, if the checkout has changed since. Ask before it starts. */
export const unsentWarning = (box: BoxRef, cwd: RelPath): Effect.Effect<string | false, never, Box | Caller> =>
  Effect.gen(function* () {
    const { syncedHere } = yield* Box
    for (const dest of new Set([cwd, ...foldersOf(cwd).reverse(), TOP])) {
      const synced = yield* syncedHere.get(box, dest)
      if (synced === undefined) continue
      return yield* Effect.match(hearing(() => {})(synced.unsentPaths), {
        onFailure: ({ message }) =>
          `OUT OF DATE, perhaps: ${printable(shown(dest))} could not be compared with its checkout. ${printable(message)}`,
        onSuccess: (paths) =>
          paths.length > 0 &&
          `OUT OF DATE: ${plural(paths.length, "file")} changed here since the last sync to ${printable(shown(dest))} (${someOf(paths)}), so this command ran on old files. ${SYNC_AGAIN}`,
      })
    }
    return false
  })
