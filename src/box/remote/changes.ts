// The client's side of the messages that `wire/change-messages.ts` draws.
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Caller } from "../../domain/caller.ts"
import { FOLDER, UNREAD } from "../../domain/entry.ts"
import { enclosing, isWithin, parentOf, type RelPath } from "../../domain/path.ts"
import { decodeChanges, encodeChanges } from "../../domain/rows.ts"
import type { Changes } from "../../domain/tree.ts"
import { malformed } from "../../domain/wire-error.ts"
import { Adopted, CHANGED, Held, Surveyed, Written } from "../../wire/pull-messages.ts"
import { digestOf, EXTRAS, LIST_QUALITY } from "../../wire/sync-messages.ts"
import type { BoxFault, BoxStep, DestSurvey, LookDepth, SurveySpec, SyncedPair, TwoVersions } from "../endpoint.ts"
import type { Link } from "../link.ts"
import { type Stalled, stallMs } from "../stall.ts"
import { BEAT_MS, exploredAmong, exploreOn, keepLockAlive, receiveExtras } from "./extras.ts"
import { checkoutNamed, decoded, sourceName, unlessStalled } from "./read.ts"

export const surveyOn = (
  link: Link,
  { expected, ...spec }: SurveySpec,
): Effect.Effect<DestSurvey, BoxFault | Stalled, Caller | Scope.Scope> =>
  Effect.gen(function* () {
    const beatMs = Math.floor(Math.min(BEAT_MS, (yield* stallMs) / 8))
    const extras = expected && digestOf(EXTRAS.encode(expected))
    yield* link.send({ type: "survey", ...spec, explore: exploredAmong(expected), extras, beatMs })
    yield* keepLockAlive(link)
    const { body, ...facts } = yield* unlessStalled(link, link.receive(Surveyed))
    if (!isWithin(facts.place, facts.dest)) return yield* link.explain(malformed("a folder outside its dest"))
    return {
      ...facts,
      checkout: checkoutNamed(facts.source),
      changed: yield* decoded(link, () => CHANGED.decode(body)),
      outermost: yield* receiveExtras(link, expected),
      explore: (folders) => exploreOn(link, folders),
    }
  })

/** Only what was asked for, and only what a real folder could hold: no path leads through a file or a link. */
const heldIn = (body: Buffer, asked: Changes): Changes => {
  const held = decodeChanges(body)
  const files = { has: (path: RelPath): boolean => held.get(path) !== undefined }
  for (const [path, entry] of held) {
    const isImpossible = entry && (entry.mode === FOLDER || entry.hash === UNREAD || enclosing(parentOf(path), files))
    if (!asked.has(path) || isImpossible) throw malformed(`the impossible file ${JSON.stringify(path.slice(0, 200))}`)
  }
  return held
}

export const lookOn = (
  link: Link,
  dest: RelPath,
  paths: ReadonlyArray<RelPath>,
  reading: LookDepth,
): BoxStep<TwoVersions> =>
  Effect.gen(function* () {
    const asked: Changes = new Map(paths.map((path) => [path, undefined]))
    yield* link.send({ type: "look", dest, reading }, encodeChanges(asked), LIST_QUALITY)
    const held = yield* link.receive(Held)
    const { body, treeId } = yield* link.receive(Written)
    return yield* decoded(link, () => ({ held: heldIn(held.body, asked), written: decodeChanges(body), treeId }))
  }).pipe((looking) => unlessStalled(link, looking))

export const adoptOn = (
  link: Link,
  { dest, checkout }: SyncedPair,
  treeId: string | undefined,
  files: Changes,
): BoxStep<void> =>
  link
    .send({ type: "adopt", dest, source: sourceName(checkout), treeId }, encodeChanges(files), LIST_QUALITY)
    .pipe(Effect.andThen(link.receive(Adopted)), Effect.asVoid, (adopting) => unlessStalled(link, adopting))
