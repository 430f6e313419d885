// Pulling what the box changed in a dest, deletions too.
import * as Effect from "effect/Effect"
import type { DestSurvey, Endpoint } from "../../box/endpoint.ts"
import type { BoxRef } from "../../box/service.ts"
import { callerTerms } from "../../domain/caller.ts"
import type { PullError } from "../../domain/errors.ts"
import type { Unworded } from "../../domain/notes.ts"
import { child, isWithin, type RelPath, relativeTo, shown, TOP, under } from "../../domain/path.ts"
import type { PullRequest, PullResult } from "../../domain/pull.ts"
import { sameFile } from "../../domain/three-way.ts"
import type { Changes } from "../../domain/tree.ts"
import type { Terms } from "../../domain/voice.ts"
import { Fs } from "../../fs/service.ts"
import { Git } from "../../git/service.ts"
import { changedSinceSync } from "../changes.ts"
import { notPulled, type Pulling, type PullTask, receive } from "./receive.ts"

/** A pull's result, and the step that tells the box of it. That takes dest's lock, so it comes after the survey's scope. */
export type PulledChanges = readonly [result: Unworded<PullResult>, adopting: Pulling<void>]

const surveyedPath = ({ dest, place }: DestSurvey): RelPath => relativeTo(dest, place)

/** The checkout that last synced to the surveyed dest. It fails unless `folder` is the surveyed place in it. */
export const ownCheckout = (survey: DestSurvey, folder: string): Effect.Effect<string, PullError> => {
  const { dest, checkout, source } = survey
  if (checkout !== undefined && under(checkout, surveyedPath(survey)) === folder) return Effect.succeed(checkout)
  return notPulled(
    `The last sync to ${shown(dest)} came from ${source ?? "elsewhere"}, so what changed there is not for ${folder}. Pull into that checkout, or pull files by their path.`,
  )
}

/** Brings these of the surveyed dest's paths into `folder`. */
export const pullPaths = (
  task: Pick<PullTask, "box" | "endpoint" | "force" | "dryRun" | "cure">,
  survey: DestSurvey,
  folder: string,
  paths: ReadonlyArray<RelPath>,
): Pulling<PulledChanges> =>
  Effect.gen(function* () {
    const { endpoint } = task
    const { dest } = survey
    const checkout = yield* ownCheckout(survey, folder)
    const within = surveyedPath(survey)
    const terms = yield* callerTerms
    if (survey.isEmpty && paths.length > 0 && !task.force)
      return yield* notPulled(
        `${shown(dest)} is empty or gone on the box, so this would delete every file that was synced. Sync to fill it again. If you mean it, pull with ${terms.set({ changed: true, force: true })}.`,
      )
    const { held, written, treeId } = yield* endpoint.files.look(dest, paths, "content")
    const changed = paths.filter((path) => !sameFile(held.get(path), written.get(path)))
    const inTarget = (versions: Changes): Changes =>
      new Map(changed.map((path) => [relativeTo(within, path), versions.get(path)]))
    const files = inTarget(held)
    const { result, brought, kept } = yield* receive({
      ...task,
      kind: "changes",
      from: { path: survey.place, isFile: false },
      target: { folder },
      files,
      ancestorsOf: () => Effect.succeed(inTarget(written)),
    })
    // What both sides had changed alike is agreed on too.
    const agreed = new Map([...files, ...brought].map(([path, entry]) => [child(within, path), entry]))
    for (const path of kept) agreed.delete(child(within, path))
    return [result, task.dryRun ? Effect.void : endpoint.files.adopt({ dest, checkout }, treeId, agreed)]
  })

/** The files are here already. If the box misses this, it only takes them for its own work a while longer. */
export const thenAdopt = <E, R>(
  pulling: Effect.Effect<PulledChanges, E, R>,
): Effect.Effect<Unworded<PullResult>, E, R | Effect.Effect.Context<Pulling<void>>> =>
  Effect.flatMap(pulling, ([result, adopting]) => Effect.as(Effect.ignore(adopting), result))

const noRecord = (path: RelPath, terms: Terms): string =>
  `There is no record of the last sync to ${shown(path)}, so nothing tells what changed there. Check the path, or pull without ${terms.field("changed")}.`

/** Everything unprotected that changed at `path` since this checkout's last sync. */
export const pullChanged = (
  { localPath, force, dryRun }: PullRequest,
  box: BoxRef,
  endpoint: Endpoint,
  path: RelPath,
  isExcluded: (path: RelPath) => boolean,
): Pulling<Unworded<PullResult>> =>
  Effect.gen(function* () {
    const { folder } = yield* (yield* Fs).pulls.target(localPath, undefined)
    const survey = yield* endpoint.files.survey({ path, useJournal: false, isHeld: false })
    if (survey.source === undefined) return yield* notPulled(noRecord(path, yield* callerTerms))
    const checkout = yield* ownCheckout(survey, folder)
    const within = surveyedPath(survey)
    const destAsTyped = within === TOP ? path : survey.dest
    if ((yield* endpoint.files.lastSentId({ dest: destAsTyped, checkout })) !== survey.treeId)
      return yield* notPulled(noRecord(path, yield* callerTerms))
    const selection = yield* (yield* Git).select({ localPath: checkout, exclude: survey.exclude })
    const paths = (yield* changedSinceSync(survey, selection)).filter(
      (changed) => changed !== within && isWithin(changed, within) && !isExcluded(relativeTo(within, changed)),
    )
    return yield* pullPaths({ box, endpoint, force, dryRun }, survey, folder, paths)
  }).pipe(Effect.scoped, thenAdopt)
