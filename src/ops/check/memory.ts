// What the baseline showed in earlier checks. It spares a whole run, and never acquits by itself.
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Caller } from "../../domain/caller.ts"
import { hashBytes } from "../../fs/hash.ts"
import { type BaselineMemory, Fs } from "../../fs/service.ts"
import { type Attempt, hasFailed } from "../../verdict/attempt.ts"
import { canAllRunAlone, type Entry, entriesOf, firstWhole, isComplete } from "../../verdict/ledger.ts"
import { notInstalledIn } from "../../verdict/lines.ts"
import type { Inquiry } from "./inquiry.ts"

/** Only the latest narrowed runs are remembered. */
const MOST_NARROWED = 30

/** Its key is all that is known to change what the baseline shows. Nothing if the user's run gives it no use. */
const memoryOf = ({ lead, shards, ledger }: Inquiry): Effect.Effect<BaselineMemory | undefined, never, Fs | Caller> => {
  const mine = firstWhole(ledger, "mine") as Attempt
  if (Either.isLeft(lead.against) || !hasFailed(mine) || !canAllRunAlone(mine)) return Effect.succeed(undefined)
  const { plan, call, synced } = lead.box
  const { snapshot, project, commands } = lead.against.right.baseline
  const { selection, tree } = snapshot
  const included = [...selection.fromDisk.keys()].sort().map((path) => [path, tree.get(path)?.hash])
  const input = Buffer.isBuffer(call.input) && hashBytes(call.input)
  const key = [
    [shards.map(({ box }) => box.call.box.key), synced.own.opened.folder, selection.facts, included, project],
    [commands, plan.shell, plan.env, plan.setup, plan.git, plan.baselineCopy, plan.report, input],
    ...(ledger.spared ?? []),
  ]
  return Effect.flatMap(Fs, (fs) => fs.baselineMemory(key))
}

export const recall = (inquiry: Inquiry): Effect.Effect<Inquiry, never, Fs | Caller> =>
  Effect.gen(function* () {
    const { ledger, lead } = inquiry
    const memory = lead.box.plan.fresh || inquiry.isAlwaysSharded ? undefined : yield* memoryOf(inquiry)
    const entries = memory && ((yield* memory.recall) as ReadonlyArray<Entry> | undefined)
    const remembered = Array.isArray(entries) ? entries.map((entry) => ({ ...entry, isRemembered: true })) : []
    return { ...inquiry, ledger: { ...ledger, entries: [...ledger.entries, ...remembered] } }
  })

/** A doubt may be mended by the next check, so a run that raises one is not remembered. */
const isBeyondDoubt = ({ parts, doubts, timedOut, treeChanged }: Attempt): boolean =>
  !timedOut &&
  !treeChanged &&
  doubts.length === 0 &&
  parts.every((part) => part.isTrivial || (isComplete(part) && notInstalledIn(part).length === 0))

export const remember = (inquiry: Inquiry): Effect.Effect<void, never, Fs | Caller> =>
  Effect.gen(function* () {
    const memory = yield* memoryOf(inquiry)
    if (memory === undefined) return
    const entries = entriesOf(inquiry.ledger, "baseline")
    const whole = entries.filter(({ isNarrowed }) => !isNarrowed)
    if (!entries.some(({ isRemembered }) => isRemembered)) yield* memory.forget
    if (whole[0] === undefined || !isBeyondDoubt(whole[0].attempt)) return
    yield* memory.keep([...whole, ...entries.filter(({ isNarrowed }) => isNarrowed).slice(-MOST_NARROWED)])
  })
