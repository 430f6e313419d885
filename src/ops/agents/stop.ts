// May a coding agent stop? It is held back once for each state of its files that a strict check does not pass.
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Caller } from "../../domain/caller.ts"
import type { CheckRequest } from "../../domain/check.ts"
import type { InvalidRequestError } from "../../domain/errors.ts"
import type { SelectError } from "../../domain/selection.ts"
import { hashBytes } from "../../fs/hash.ts"
import { Fs } from "../../fs/service.ts"
import { Git } from "../../git/service.ts"
import { baselineChoice } from "../sync/baseline.ts"
import { checkoutOf } from "../sync/sync.ts"

const MOST_REMEMBERED = 100
/** Files that change by themselves, such as a log in the checkout, would else be judged for ever. */
export const MOST_BLOCKS_IN_A_ROW = 5

const Memory = Schema.Struct({ judged: Schema.Array(Schema.String), blocks: Schema.Number })
type Memory = typeof Memory.Type

type Looking<A> = Effect.Effect<A, InvalidRequestError | SelectError, Git | Fs | Caller>

/** Names the base and all that differs from it. Nothing if nothing does. */
const changeIdOf = ({ localPath, base }: CheckRequest): Looking<string | undefined> =>
  Effect.gen(function* () {
    const fs = yield* Fs
    const top = yield* fs.locate(fs.repositoryAround((yield* fs.locate(localPath)).folder))
    const baseline = yield* (yield* Git).branchPoint(top.folder, base, undefined)
    const choice = { localPath: top.folder }
    const ofBase = yield* checkoutOf(top, baselineChoice({ ...choice, baseline, submodules: true }), "baseline")
    const ofOwn = yield* checkoutOf(top, choice)
    const before = yield* (yield* ofBase.fullSnapshot).hashed
    const now = yield* (yield* ofOwn.fullSnapshot).hashed
    const changes = [...before.tree.changesTo(now.tree)].map(([path, entry]) => [path, entry?.mode, entry?.hash].join())
    const text = JSON.stringify([before.selection.facts.commitSha, changes.sort()])
    return changes.length === 0 ? undefined : hashBytes(Buffer.from(text))
  })

export interface Objection<Result> {
  readonly result: Result
  /** If not, the agent stops all the same. */
  readonly blocks: boolean
}

/** Nothing if there is no change, these files have been judged, or they pass. `wasHeld`: a hook blocked the last stop. */
export const objectionToStop = <Result extends { readonly ok: boolean }, E, R>(
  request: CheckRequest,
  wasHeld: boolean,
  check: Effect.Effect<Result, E, R>,
): Effect.Effect<Objection<Result> | undefined, E | InvalidRequestError | SelectError, R | Git | Fs | Caller> =>
  Effect.gen(function* () {
    const changeId = yield* changeIdOf(request)
    if (changeId === undefined) return undefined
    const store = yield* (yield* Fs).baselineMemory(["stops", request])
    const recall = Effect.map(
      store.recall,
      (kept): Memory => (Schema.is(Memory)(kept) ? kept : { judged: [], blocks: 0 }),
    )
    const before = yield* recall
    if (before.judged.includes(changeId)) return undefined

    const result = yield* check
    const blocks = result.ok ? 0 : (wasHeld ? before.blocks : 0) + 1
    // A memory's day counts from its first entry, unless it is made anew.
    yield* store.forget
    yield* store.keep({ judged: [...before.judged, changeId].slice(-MOST_REMEMBERED), blocks })
    if (result.ok) return undefined
    // Without a memory, only the client's word keeps the agent out of a loop.
    const isRemembered = (yield* recall).judged.includes(changeId)
    return { result, blocks: isRemembered ? blocks <= MOST_BLOCKS_IN_A_ROW : !wasHeld }
  })
