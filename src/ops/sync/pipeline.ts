import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import type { LinkError } from "../../box/link.ts"
import { retryOnce } from "../../box/retry.ts"
import type { Box } from "../../box/service.ts"
import type { Stalled } from "../../box/stall.ts"
import type { Caller } from "../../domain/caller.ts"
import { FsError, type SizeLimitError, type SyncError } from "../../domain/errors.ts"
import type { SelectError } from "../../domain/selection.ts"
import type { TreeResult } from "../../domain/sync-result.ts"
import { UnsteadyError } from "../../fs/hash.ts"
import type { Fs } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import type { Scan } from "../../source/scan/scan.ts"
import { compare } from "./compare.ts"
import { apply, type Staged, transfer } from "./deliver.ts"
import { asSyncError, type ObstacleError, obstacleError } from "./failure.ts"
import { makePlan } from "./plan.ts"
import { remarkOn } from "./remarks.ts"
import { report, type Story } from "./report.ts"
import { openSession, type Session } from "./session.ts"
import type { Task } from "./task.ts"

/** How often a sync starts again because a file went away, or changed kind, under it. */
const MOST_RESTARTS = 2

type Trouble = LinkError | Stalled | SelectError | SizeLimitError | ObstacleError

export interface Synced extends Story {
  readonly result: TreeResult
  /** Aborts when the connection that it used has ended. */
  readonly ended: AbortSignal
}

/** Hashes what the scan could not, unless it must all be uploaded anyway: a new dest reads each file once. */
const hash = (task: Task, session: Session, scan: Scan): Effect.Effect<Scan, Trouble> =>
  Effect.gen(function* () {
    const mayPutOff = scan.unread.length > 0 && session.base === undefined && !task.request.dryRun
    const isPutOff = mayPutOff && (yield* session.opened).isBare
    task.tracker.phase = "hashing"
    const read = isPutOff ? scan : yield* task.source.read(scan)
    if (task.place.file === undefined || read.tree.size > 0) return read
    const cause = new UnsteadyError(task.place.given)
    return yield* new FsError({ message: cause.message, cause })
  })

const remember = ({ memory, isPartial }: Session, { scan: { tree }, id }: Staged): void =>
  isPartial ? memory.keepPart(tree) : memory.keepWhole({ tree, id })

const attempt = (task: Task): Effect.Effect<Synced, Trouble, Box | Caller | Git | Fs | Scope.Scope> =>
  Effect.gen(function* () {
    const { tracker } = task
    tracker.beginAttempt()
    // The box scans its side while this one selects and scans.
    const opening = yield* Effect.forkScoped(openSession(task))
    yield* Effect.yieldNow()
    const found = yield* task.scan
    tracker.phase = "connecting"
    const session = yield* Fiber.join(opening)
    const scanned = yield* hash(task, session, found)

    const comparison = yield* compare(task, session, scanned)
    const plan = makePlan(task, comparison)
    tracker.files = plan.changed
    if (plan.obstacle !== undefined) return yield* obstacleError(task, plan, plan.obstacle)

    const staged = yield* transfer(task, session, scanned, comparison, plan)
    const { scan } = staged
    const remarks = yield* remarkOn(task, scan, comparison, plan)
    const finished = yield* apply(task, session, comparison, plan, staged)
    if (!task.request.dryRun) remember(session, staged)

    const story: Story = { dest: session.dest, scan, comparison, plan, remarks, finished }
    return { ...story, result: report(task, story), ended: session.link.channel.ended }
  })

const isUnsteady = (error: Trouble): boolean => error instanceof FsError && error.cause instanceof UnsteadyError

/** The one pipeline: select, scan, compare, plan, transfer, apply, report. Every mode hands it a tree. */
export const syncTree = (task: Task): Effect.Effect<Synced, SyncError, Box | Caller | Git | Fs> =>
  attempt(task).pipe(
    Effect.scoped,
    Effect.retry({ while: isUnsteady, times: MOST_RESTARTS }),
    retryOnce(task.retry, (because) => {
      task.tracker.retriedBecause = because
    }),
    Effect.mapError((error) => asSyncError(task, error)),
  )
