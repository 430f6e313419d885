import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import type { LinkError } from "../../box/link.ts"
import { failIfStalled, replyMs, type Stalled, stallMs } from "../../box/stall.ts"
import { BoxError, FsError } from "../../domain/errors.ts"
import type { SelectError } from "../../domain/selection.ts"
import { randomId } from "../../fs/disk.ts"
import { UnsteadyError } from "../../fs/hash.ts"
import type { Scan } from "../../source/scan/scan.ts"
import { Bursting, Cloning, DELETIONS, Finished, Received, Unsteady } from "../../wire/sync-messages.ts"
import { type Comparison, hearFinished, type Finished as Outcome } from "./compare.ts"
import type { Plan } from "./plan.ts"
import type { Session } from "./session.ts"
import type { Task } from "./task.ts"
import { prepareRoute, upload } from "./transfer.ts"

type Delivering<A> = Effect.Effect<A, LinkError | Stalled | SelectError, Scope.Scope>

/** The box has been sent all that it needs, and has changed nothing yet. */
export interface Staged {
  /** The scan, with each file as it went. */
  readonly scan: Scan
  /** Names that tree on both sides. */
  readonly id: string
  /** The box's word that it has everything. There is none if it has nothing to do. */
  readonly receipt?: Effect.Effect<void, LinkError | FsError>
}

const unlessUnsteady = (message: { type: string; path?: string }): Effect.Effect<void, FsError> => {
  if (message.path === undefined) return Effect.void
  const cause = new UnsteadyError(message.path)
  return new FsError({ message: `On the box, ${cause.message}`, cause })
}

export const transfer = (
  task: Task,
  session: Session,
  scan: Scan,
  comparison: Comparison,
  plan: Plan,
): Delivering<Staged> =>
  Effect.gen(function* () {
    const { request, tracker } = task
    if (request.dryRun || (comparison.finished && plan.deletions.size === 0)) return { scan, id: comparison.id }
    tracker.phase = "uploading"
    const route = yield* prepareRoute(task, session, comparison, plan)
    // The box is heard all through the upload, so that a full disk ends it at once.
    const listening = Effect.flatMap(session.link.receive(Received, Unsteady), unlessUnsteady)
    const receipt = Fiber.join(yield* Effect.forkScoped(listening))
    const amendments = yield* Effect.raceFirst(
      upload(task, session, scan.selection, plan, route),
      Effect.andThen(receipt, Effect.never),
    )
    if (amendments.size === 0) return { scan, id: comparison.id, receipt }
    const read: Scan = { ...scan, tree: scan.tree.with(amendments), unread: [] }
    task.source.adopt(scan, read)
    return { scan: read, id: randomId(), receipt }
  })

/** Has the box rename the staged files in and delete what the plan says, or lets it go if there is nothing to do. */
export const apply = (
  task: Task,
  session: Session,
  comparison: Comparison,
  plan: Plan,
  staged: Staged,
): Delivering<Outcome> =>
  Effect.gen(function* () {
    const { tracker } = task
    const { link } = session
    if (staged.receipt === undefined) {
      // The sync is complete even if this never arrives: the box lets go when its connection ends.
      yield* Effect.ignore(link.send({ type: "release" }))
      return comparison.finished as Outcome
    }
    const before = tracker.destState
    const heard = (): number => link.channel.receivedBytes
    const awaitReply = failIfStalled(heard, replyMs())
    if (before === "old") tracker.destState = "unknown"
    yield* Effect.gen(function* () {
      yield* session.send({ type: "apply", next: staged.id }, DELETIONS.encode(plan.deletions))
      yield* failIfStalled(heard, stallMs())(staged.receipt ?? Effect.void)
      tracker.phase = "applying"
      yield* Effect.flatMap(awaitReply(link.receive(Bursting, Unsteady)), unlessUnsteady)
    }).pipe(
      Effect.tapError((error) =>
        Effect.sync(() => {
          const isBoxsOwnWord = error instanceof FsError || (error instanceof BoxError && error.reason === "failed")
          if (isBoxsOwnWord) tracker.destState = before
        }),
      ),
    )
    tracker.destState = "partial"
    return yield* hearFinished(task, awaitReply(link.receive(Cloning, Finished)))
  })
