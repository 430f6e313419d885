// What a sync and a survey share: each holds dest's lock, and has the box list what dest holds beside a tree.
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Extras, ExtrasListing } from "../../domain/comparison.ts"
import type { RelPath } from "../../domain/path.ts"
import { malformed } from "../../domain/wire-error.ts"
import * as Wire from "../../wire/sync-messages.ts"
import type { BoxStep } from "../endpoint.ts"
import type { Link } from "../link.ts"
import { decoded, unlessStalled } from "./read.ts"

/** The box breaks the lock of a client that has been silent for much longer than this. */
export const BEAT_MS = 5000

export const keepLockAlive = ({ channel }: Link): Effect.Effect<void, never, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.sync(() => setInterval(() => channel.send({ type: "beat" }).catch(() => {}), BEAT_MS)),
    (timer) => Effect.sync(() => clearInterval(timer)),
  )

export const exploredAmong = (extras: Extras | undefined): Array<RelPath> =>
  [...(extras ?? [])].flatMap(([path, extra]) => (extra === "explored" ? path : []))

/** `known` is the list whose digest the box was given. */
export const receiveExtras = (link: Link, known?: Extras): BoxStep<ExtrasListing> =>
  Effect.gen(function* () {
    const {
      isSame,
      body,
      ignoreFiles = [],
      written = [],
      made = [],
    } = yield* unlessStalled(link, link.receive(Wire.Extras))
    const extras = isSame ? new Map(known) : yield* decoded(link, () => Wire.EXTRAS.decode(body))
    return { extras, ignoreFiles, written, made }
  })

export const exploreOn = (link: Link, folders: ReadonlyArray<RelPath>): BoxStep<ExtrasListing> =>
  Effect.gen(function* () {
    yield* unlessStalled(link, link.send({ type: "explore", folders }))
    const found = yield* receiveExtras(link)
    const isUnopened = (folder: RelPath): boolean => (found.extras.get(folder) ?? "folder") === "folder"
    return folders.some(isUnopened) ? yield* link.explain(malformed("a listing that does not end")) : found
  })
