import * as Effect from "effect/Effect"
import type { Caller } from "../../domain/caller.ts"
import type { Terms } from "../../domain/voice.ts"
import type { Journal } from "../../fs/journal.ts"
import type { Fs } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import type { Outcome } from "../sync/sync.ts"

/** A burst is over after this much quiet, or else is cut off after the longer time. */
const QUIET_MS = 20
const LONGEST_BURST_MS = 1000
/** What raises no event, such as a new commit, is looked for this often, or less often if looking is dear. */
const POLL_MS = 1000
const REST_PER_LOOK = 25

/** Resolves, with whether the journal spoke, when it does, when `ended` aborts, or after `ms`. */
const stirring = (journal: Journal | undefined, ms: number, ended?: AbortSignal): Effect.Effect<boolean> =>
  Effect.async<boolean>((resume) => {
    const stop = (): void => {
      clearTimeout(timer)
      journal?.listeners.delete(onChange)
      ended?.removeEventListener("abort", onOther)
    }
    const [onChange, onOther] = [true, false].map((didSpeak) => () => {
      stop()
      resume(Effect.succeed(didSpeak))
    }) as [() => void, () => void]
    const timer = setTimeout(onOther, ms)
    journal?.listeners.add(onChange)
    ended?.addEventListener("abort", onOther)
    return Effect.sync(stop)
  })

const endOfBurst = (journal: Journal | undefined): Effect.Effect<void> =>
  Effect.gen(function* () {
    const began = performance.now()
    while ((yield* stirring(journal, QUIET_MS)) && performance.now() - began < LONGEST_BURST_MS) {}
  })

/** Waits until the selection is no longer what this sync sent, or its connection has ended. */
export const untilDue = ({ own, source }: Outcome, terms: Terms): Effect.Effect<void, never, Caller | Git | Fs> =>
  Effect.gen(function* () {
    const { journal } = source
    const hasChanged = source.scan(terms).pipe(
      Effect.flatMap((scan) => source.read(scan)),
      Effect.map(({ tree }) => own.scan.tree.changesTo(tree).size > 0),
      // The sync will meet the same trouble, and tell of it.
      Effect.orElseSucceed(() => true),
    )
    for (let restMs = POLL_MS; !own.ended.aborted; ) {
      if (journal?.hasNews || (yield* stirring(journal, restMs, own.ended))) yield* endOfBurst(journal)
      const began = performance.now()
      if (yield* hasChanged) return
      restMs = journal?.isWorking ? POLL_MS : Math.max(POLL_MS, REST_PER_LOOK * (performance.now() - began))
    }
  })
