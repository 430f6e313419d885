import * as Effect from "effect/Effect"
import { Slices } from "../../domain/slices.ts"
import { type Ledger, studyOf } from "../../verdict/ledger.ts"

/** Asks a ledger a question. With very many failures that takes seconds, in which the process must serve its other calls. */
export const consider = <A>(ledger: Ledger, ask: (ledger: Ledger) => A): Effect.Effect<A> =>
  Effect.promise(async (signal) => {
    const slices = new Slices(signal)
    await slices.pause()
    for (const _ of studyOf(ledger)) if (slices.isOver()) await slices.pause()
    const answer = ask(ledger)
    if (slices.isOver()) await slices.pause()
    return answer
  })
