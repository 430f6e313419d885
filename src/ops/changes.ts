// What the box has changed in a dest: since the last sync, or during one command.
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { BoxFault, BoxStep, DestSurvey, Endpoint, LookDepth } from "../box/endpoint.ts"
import type { Stalled } from "../box/stall.ts"
import type { Caller } from "../domain/caller.ts"
import { PATHS_SHOWN } from "../domain/limits.ts"
import { type RelPath, TOP } from "../domain/path.ts"
import type { SelectError, Selection } from "../domain/selection.ts"
import { sameFile } from "../domain/three-way.ts"
import { type Changes, Tree } from "../domain/tree.ts"
import { exploreExtras } from "./sync/extras.ts"
import type { SyncedTree } from "./sync/task.ts"

/** Past this many files that no sync wrote, they are told by their stats alone. */
const MOST_HASHED = 1000

export type SurveyError = BoxFault | Stalled | SelectError

/** The unprotected files that are not as a sync left them. `selected` are protected by no rule. */
export const changedSinceSync = (
  survey: DestSurvey,
  selection: Selection,
  selected: Tree = Tree.empty,
): BoxStep<ReadonlyArray<RelPath>, SelectError> =>
  Effect.gen(function* () {
    const search = { selection, wanted: Tree.empty, needsAll: true, seeksStale: true }
    // The root's other folders are other dests, or somebody else's.
    const outermost =
      survey.dest === TOP
        ? {
            ...survey.outermost,
            extras: new Map(
              [...survey.outermost.extras].filter(([path, extra]) => extra === "file" || path.includes("/")),
            ),
          }
        : survey.outermost
    const { leftovers } = yield* exploreExtras(survey, outermost, search)
    const made = [...leftovers.stale].flatMap(([path, extra]) => (extra === "file" ? path : []))
    const doubtful = [...survey.changed].flatMap(([path, kind]) =>
      kind === "sent" || selected.has(path) ? [] : { path, isFolder: false },
    )
    const shielded = doubtful.length === 0 ? new Set() : yield* selection.protects(doubtful)
    const known = [...survey.changed.keys()].filter((path) => !shielded.has(path))
    return [...new Set([...known, ...made, ...leftovers.ignoreFiles])]
  })

/** What one command did to dest. */
export interface CommandChanges {
  /** Holds dest's lock for as long as its scope lasts. There is none for the sync of one file. */
  readonly survey: DestSurvey | undefined
  /** Sorted by path. */
  readonly letters: ReadonlyMap<RelPath, "A" | "M" | "D">
}

export const changedInDest = ({ letters }: CommandChanges): { count: number; paths: Array<string> } | undefined =>
  letters.size === 0
    ? undefined
    : { count: letters.size, paths: [...letters].slice(0, PATHS_SHOWN).map(([path, letter]) => `${letter} ${path}`) }

export type Surveying<A> = Effect.Effect<A, SurveyError, Caller | Scope.Scope>

/**
 * Call this while the sync still holds dest, just before a command starts there. It gives the step that tells, once
 * the command has ended, what that changed. If the sync left nothing of the box's own in dest, it asks the box nothing.
 */
export const watchChanges = (
  endpoint: Endpoint,
  { opened, snapshot, extras, plan, applied }: SyncedTree,
  hasSetupRun = false,
): Effect.Effect<Surveying<CommandChanges>, SurveyError, Caller> =>
  Effect.gen(function* () {
    const { folder, fileName } = opened
    const { selection, tree } = snapshot
    const find = (isHeld: boolean): Surveying<[DestSurvey | undefined, ReadonlyArray<RelPath>]> =>
      Effect.gen(function* () {
        if (fileName !== undefined) return [undefined, [fileName]]
        const survey = yield* endpoint.files.survey({ path: folder, useJournal: true, isHeld, expected: extras })
        return [survey, yield* changedSinceSync(survey, selection, tree)]
      })

    const isWhole = selection.staleScope.includes(TOP) && folder !== TOP
    const isAsSent = isWhole && plan.isClean && !applied.hasKeptModes && !hasSetupRun
    const [, earlier] = isAsSent ? [undefined, []] : yield* Effect.scoped(find(true))
    const reading: LookDepth = earlier.length === 0 || earlier.length > MOST_HASHED ? "stats" : "quick"
    const before: Changes =
      earlier.length === 0 ? new Map() : (yield* endpoint.files.look(folder, earlier, reading)).held

    return Effect.gen(function* () {
      const [survey, later] = yield* find(false)
      const paths = [...new Set([...earlier, ...later])].sort()
      const letters = new Map<RelPath, "A" | "M" | "D">()
      if (paths.length === 0) return { survey, letters }
      const { held, written } = yield* endpoint.files.look(folder, paths, reading)
      for (const path of paths) {
        const was = (before.has(path) ? before : written).get(path)
        const now = held.get(path)
        if (!sameFile(was, now)) letters.set(path, was === undefined ? "A" : now === undefined ? "D" : "M")
      }
      return { survey, letters }
    })
  })
