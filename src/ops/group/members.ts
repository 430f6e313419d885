// Work on every box of a group at once. What goes wrong on one box stays that box's.
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { Box, type GroupRef } from "../../box/service.ts"
import { type Caller, hearing } from "../../domain/caller.ts"
import type { BoxError, InvalidRequestError } from "../../domain/errors.ts"
import type { CallEvent } from "../../domain/events.ts"
import type { BoxResult, FailedBox } from "../../domain/group.ts"
import { type Note, notesAmong } from "../../domain/notes.ts"
import type { RelPath } from "../../domain/path.ts"
import type { Shard } from "../../domain/shard.ts"
import type { Tree } from "../../domain/tree.ts"
import { Fs } from "../../fs/service.ts"
import { withOneScan } from "./one-scan.ts"

type Fault = Error & { readonly _tag: string }

/** One box of a group, for one call. */
export class Member {
  /** What ended its work, if anything did. */
  failure: FailedBox | undefined

  constructor(
    readonly id: string,
    readonly shard: Shard,
  ) {}

  /** Marks some work's events, and its error, as this box's. */
  readonly doing = <A, E extends Fault, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R | Caller> =>
    work.pipe(
      hearing((event, passOn) => passOn(this.marked(event))),
      Effect.tapError(({ _tag: tag, message }) =>
        Effect.sync(() => {
          this.failure = { id: this.id, ok: false, error: { tag, message } }
        }),
      ),
    )

  private marked(event: CallEvent): CallEvent {
    if (event.type !== "progress") return { ...event, box: this.id }
    return { ...event, progress: { ...event.progress, message: `${this.id}: ${event.progress.message}` } }
  }
}

/** What each box that did not fail came to, in the order of the shards. There is at least one. */
export interface GroupOutcome<A> {
  readonly members: ReadonlyArray<Member>
  readonly done: ReadonlyMap<Member, A>
  /** The pods that were left out. */
  readonly unready: ReadonlyArray<string>
}

/** The first box's error, with what each of them said. */
const allFailed = <E extends Fault>(members: ReadonlyArray<Member>, errors: ReadonlyArray<E>): E => {
  const first = errors[0] as E
  if (errors.every(({ message }) => message === first.message)) return first
  const message = errors.map((error, at) => `[${members[at]?.id}] ${error.message}`).join("\n")
  return new (first.constructor as new (fields: object) => E)({ ...first, cause: first.cause, message })
}

/** It fails only if every box does. What a box's work has opened lasts for the scope, unless that work failed. */
export const onEveryBox = <A, E extends Fault, R>(
  group: GroupRef,
  work: (member: Member) => Effect.Effect<A, E, R>,
): Effect.Effect<GroupOutcome<A>, E | BoxError | InvalidRequestError, R | Box | Fs | Caller | Scope.Scope> =>
  Effect.gen(function* () {
    const { boxes, unready } = yield* (yield* Box).members(group)
    const members = boxes.map(({ id }, at) => new Member(id, { index: at + 1, total: boxes.length }))
    const fs = yield* withOneScan
    const scope = yield* Scope.fork(yield* Effect.scope, ExecutionStrategy.parallel)
    const onBox = (member: Member): Effect.Effect<Either.Either<A, E>, never, R | Caller> =>
      Effect.flatMap(Scope.fork(scope, ExecutionStrategy.sequential), (own) =>
        Scope.extend(member.doing(work(member)), own).pipe(
          Effect.onError((cause) => Scope.close(own, Exit.failCause(cause))),
          Effect.provideService(Fs, fs),
          Effect.either,
        ),
      )
    const outcomes = yield* Effect.forEach(members, onBox, { concurrency: "unbounded" })
    const done = new Map(
      outcomes.flatMap((one, at) => (Either.isRight(one) ? [[members[at] as Member, one.right]] : [])),
    )
    if (done.size > 0) return { members, done, unready }
    const errors = outcomes.flatMap((one) => (Either.isLeft(one) ? [one.left] : []))
    return yield* Effect.fail(allFailed(members, errors))
  })

export const boxResults = <A, Result>(
  { members, done }: GroupOutcome<A>,
  resultOf: (outcome: A) => Result,
): Array<BoxResult<Result>> =>
  members.map((member) => member.failure ?? { id: member.id, ...resultOf(done.get(member) as A) })

/** The box whose result stands for the group's: the first that is not ok, else the first. */
export const worstOf = <A>(outcomes: Iterable<A>, isOk: (outcome: A) => boolean): A => {
  const all = [...outcomes]
  return all.find((one) => !isOk(one)) ?? (all[0] as A)
}

/** A file that is edited during a sync may reach one box as it was and another as it is. */
export const pathsThatDiffer = ([first, ...others]: ReadonlyArray<Tree>): Array<RelPath> =>
  [...new Set(others.flatMap((tree) => [...(first as Tree).changesTo(tree).keys()]))].sort()

export const groupNotes = (
  { unready }: GroupOutcome<unknown>,
  boxes: ReadonlyArray<{ readonly id: string; readonly ok: boolean }>,
  differing: ReadonlyArray<RelPath>,
): Array<Note> => {
  const ids = boxes.flatMap(({ id, ok }) => (ok ? [] : id))
  return notesAmong(
    unready.length > 0 && { code: "pods-not-ready", pods: unready },
    differing.length > 0 && { code: "boxes-differ", paths: differing },
    ids.length > 0 && { code: "boxes-not-ok", ids },
  )
}
