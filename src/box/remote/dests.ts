import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Caller } from "../../domain/caller.ts"
import { BoxError } from "../../domain/errors.ts"
import { findHome } from "../../fs/home.ts"
import { forgetSyncs, rememberedSyncs } from "../../fs/synced.ts"
import { DestClaimed, DestHasWork, DestList, DestRemoved, Gone } from "../../wire/dest-messages.ts"
import type { WireMessage } from "../../wire/messages.ts"
import type { BoxDests, BoxFault } from "../endpoint.ts"
import type { Link } from "../link.ts"
import { sourceName, unlessStalled } from "./read.ts"

export const destsOn = (openStream: Effect.Effect<Link, BoxError, Scope.Scope>, boxKey: string): BoxDests => {
  const ask = <A>(
    question: WireMessage,
    answer: (link: Link) => Effect.Effect<A, BoxFault>,
  ): Effect.Effect<A, BoxFault, Caller> =>
    Effect.flatMap(openStream, (link) => unlessStalled(link, Effect.andThen(link.send(question), answer(link)))).pipe(
      Effect.catchTag("Stalled", ({ message }) => new BoxError({ reason: "cut", message })),
      Effect.scoped,
    )
  return {
    claim: (from, usual, spare, isDry) =>
      Effect.map(
        ask({ type: "claimDest", source: sourceName(from.folder), usual, spare, isDry }, (link) =>
          link.receive(DestClaimed),
        ),
        ({ dest }) => dest,
      ),
    list: Effect.map(
      ask({ type: "listDests" }, (link) => link.receive(DestList)),
      ({ dests }) => dests,
    ),
    remove: (dest, force) => ask({ type: "removeDest", dest, force }, (link) => link.receive(DestRemoved, DestHasWork)),
    vacate: ask({ type: "vacateRoot" }, (link) => link.receive(DestHasWork)),
    forgetGone: (present) =>
      Effect.gen(function* () {
        const home = findHome((yield* Caller).env)
        const syncs = rememberedSyncs(home, boxKey).filter(({ dest }) => dest !== present)
        if (syncs.length === 0) return
        const dests = [...new Set(syncs.map(({ dest }) => dest))]
        const gone = new Set((yield* ask({ type: "findGone", dests }, (link) => link.receive(Gone))).dests)
        forgetSyncs(
          home,
          syncs.filter(({ dest }) => gone.has(dest)),
        )
      }).pipe(Effect.ignore),
  }
}
