import { readdirSync, renameSync, unlinkSync, writeFileSync } from "node:fs"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as v from "valibot"
import { InvalidRequestError } from "../domain/errors.ts"
import { isWithin, type RelPath } from "../domain/path.ts"
import { keyOf, makeFolders, quietly, randomId, readTextIfPresent } from "../fs/disk.ts"
import { isStillRunning, ownStart } from "../fs/processes.ts"
import { Path } from "../wire/fields.ts"
import type { SyncNews, UnsyncedLedger } from "./service.ts"

// Each sync that has not succeeded is one file, named <dest's key>.<pid>.<process start>.<random>.<state>.
// The name holds all that decides, so every step is one atomic call, and a full disk can cost only the wording.

/** `told` is a failure that a command in its dest has been warned of, and `toldOutside` one that only others have. */
type MarkerState = "started" | "failed" | "toldOutside" | "told"

interface Marker {
  /** The path without the state. */
  readonly stem: string
  readonly destKey: string
  readonly pid: number
  readonly startedAt: string
  readonly state: MarkerState
}

const STATES: ReadonlyArray<MarkerState> = ["started", "failed", "toldOutside", "told"]
const NAME = /^((\w+)\.([1-9]\d*)\.(\d*)\.\w+)\.(started|failed|toldOutside|told)$/
const MarkerFile = v.object({ version: v.literal(1), dest: Path })

const markersIn = (folder: string): Array<Marker> =>
  (quietly(() => readdirSync(folder)) ?? []).flatMap((name) => {
    const [, stem, destKey = "", pid, startedAt = "", state] = NAME.exec(name) ?? []
    return stem
      ? [{ stem: `${folder}/${stem}`, destKey, pid: Number(pid), startedAt, state: state as MarkerState }]
      : []
  })

const isFor = (dest: RelPath): ((marker: Marker) => boolean) => {
  const destKey = keyOf(dest)
  return (marker) => marker.destKey === destKey
}

const addMarker = (folder: string, dest: RelPath): Marker => {
  const destKey = keyOf(dest)
  const startedAt = ownStart()
  const stem = `${folder}/${destKey}.${process.pid}.${startedAt}.${randomId()}`
  quietly(() => {
    makeFolders(folder)
    writeFileSync(`${stem}.started`, JSON.stringify({ version: 1, dest }), { mode: 0o600 })
  })
  return { stem, destKey, pid: process.pid, startedAt, state: "started" }
}

/** Of several processes that make the same move, one gets `true`. */
const moveMarker = ({ stem }: Marker, from: MarkerState, to: MarkerState): boolean =>
  quietly(() => {
    renameSync(`${stem}.${from}`, `${stem}.${to}`)
    return true
  }) ?? false

/** Removes it in whichever state it has reached by now. */
const removeMarker = ({ stem }: Marker): void =>
  void STATES.some((state) =>
    quietly(() => {
      unlinkSync(`${stem}.${state}`)
      return true
    }),
  )

const destOf = ({ stem, state }: Marker): RelPath | undefined =>
  quietly(() => v.parse(MarkerFile, JSON.parse(readTextIfPresent(`${stem}.${state}`) ?? "")).dest)

/** Whether its sync is still going on. */
const isRunning = ({ state, pid, startedAt }: Marker): boolean => state === "started" && isStillRunning(pid, startedAt)

const hadNoValidDest = (exit: Exit.Exit<unknown, unknown>): boolean =>
  Exit.isFailure(exit) &&
  Option.exists(
    Cause.failureOption(exit.cause),
    (error) => error instanceof InvalidRequestError && (error.field === "dest" || error.field === "id"),
  )

const claimNews = (folder: string, cwd: RelPath): { readonly news: SyncNews; readonly undo: () => void } => {
  const failed = new Set<RelPath | undefined>()
  const running = new Set<RelPath | undefined>()
  const moves: Array<[Marker, MarkerState]> = []
  for (const marker of markersIn(folder).filter(({ state }) => state !== "told")) {
    const dest = destOf(marker)
    const isInside = dest === undefined || isWithin(cwd, dest)
    const next = isInside ? "told" : "toldOutside"
    if (isRunning(marker)) {
      if (isInside || isWithin(dest, cwd)) running.add(dest)
    } else if (marker.state !== next && moveMarker(marker, marker.state, next)) {
      failed.add(dest)
      moves.push([marker, next])
    }
  }
  const undo = (): void => {
    for (const [marker, state] of moves) moveMarker(marker, state, marker.state)
  }
  return { news: { failed: [...failed], running: [...running] }, undo }
}

/** The markers of one box. */
export const ledgerIn = (folder: string): UnsyncedLedger => ({
  guard: (dest) => (sync) =>
    Effect.acquireUseRelease(
      Effect.sync(() => ({ earlier: markersIn(folder).filter(isFor(dest)), own: addMarker(folder, dest) })),
      () => sync,
      ({ earlier, own }, exit) =>
        Effect.sync(() => {
          if (hadNoValidDest(exit)) return removeMarker(own)
          if (Exit.isSuccess(exit)) removeMarker(own)
          else moveMarker(own, "started", "failed")
          if (earlier.length === 0) return
          // This outcome replaces those of syncs that began before it and are over. One that began later may have
          // carried a newer edit, and one that still runs may yet fail.
          const stems = new Set(earlier.map(({ stem }) => stem))
          for (const marker of markersIn(folder)) if (stems.has(marker.stem) && !isRunning(marker)) removeMarker(marker)
        }),
    ),

  has: (dest) => Effect.sync(() => markersIn(folder).some(isFor(dest))),

  tell: (cwd, use) =>
    Effect.acquireUseRelease(
      Effect.sync(() => claimNews(folder, cwd)),
      ({ news }) => use(news),
      ({ undo }, exit) => Effect.sync(() => Exit.isFailure(exit) && undo()),
    ),
})
