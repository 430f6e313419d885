// A tree of the check's own, in which mixtures of the user's hunks are run.
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { scratchOf } from "../../domain/path.ts"
import { randomId } from "../../fs/disk.ts"
import type { Hunk } from "../../results/change/hunks.ts"
import type { RunEvidence } from "../../results/evidence.ts"
import { syncSeeded } from "../sync/baseline.ts"
import type { Change } from "./mixture.ts"
import { type Check, type Checking, openSite, placeIn, unheard } from "./site.ts"

/** Half of a change can loop for ever, so a run gets this many times as long as the user's own took. */
const PATIENCE = 10
const LEAST_TIMEOUT_SEC = 120

export interface Scratch {
  /** Makes the tree the baseline with these hunks, sets it up, and runs the command or a narrowed form of it. */
  readonly run: (hunks: ReadonlyArray<Hunk>, purpose: string, narrowed?: string) => Checking<RunEvidence>
}

/** The box removes the tree when the scope closes, or the connection does. */
export const openScratch = (check: Check, change: Change, usualMs: number): Checking<Scratch, Scope.Scope> =>
  Effect.gen(function* () {
    const { synced, call } = check
    const dest = synced.own.opened.folder
    const id = randomId()
    yield* call.endpoint.holdScratch(dest, id)
    const timeoutSec = Math.min(
      call.command.timeoutSec ?? Number.POSITIVE_INFINITY,
      Math.max(LEAST_TIMEOUT_SEC, (PATIENCE * usualMs) / 1000),
    )
    const patient = { ...check, call: { ...call, command: { ...call.command, timeoutSec } } }
    return {
      run: (hunks, purpose, narrowed) =>
        syncSeeded(synced, Effect.succeed(change.mix(hunks)), id).pipe(
          Effect.andThen(openSite(patient, placeIn(check, "scratch", scratchOf(dest, id)))),
          unheard(`preparing ${purpose}`),
          Effect.flatMap((site) => site.run(purpose, narrowed)),
        ),
    }
  })
