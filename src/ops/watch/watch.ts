import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberHandle from "effect/FiberHandle"
import type * as Scope from "effect/Scope"
import type { BoxFault } from "../../box/endpoint.ts"
import type { Box } from "../../box/service.ts"
import { type Caller, hearing } from "../../domain/caller.ts"
import { BoxError, InvalidRequestError, refuse } from "../../domain/errors.ts"
import type { Unworded } from "../../domain/notes.ts"
import { nameOf } from "../../domain/path.ts"
import type { SelectError } from "../../domain/selection.ts"
import type { Checkout } from "../../domain/snapshot.ts"
import type { WatchEvent, WatchRequest } from "../../domain/watch.ts"
import type { Fs } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import { check } from "../check/check.ts"
import { planSync } from "../check/plan.ts"
import { execOn } from "../exec/exec.ts"
import { requestInDest } from "../exec/run.ts"
import { forwardAny } from "../ports.ts"
import { leftToSetup, prepareTrees } from "../prepare/trees.ts"
import { changedBy } from "../sync/report.ts"
import { type SyncOutcome, syncTrees, userSyncsOf } from "../sync/sync.ts"
import { ProtectionGuard } from "./guard.ts"

const FIRST_PAUSE_MS = 500
const LONGEST_PAUSE_MS = 5000
/** A failure that lasts is told again this often. */
const REMINDER_MS = 30_000
/** A burst of changes is over after this much quiet, or else is cut off after the longer time. */
const QUIET_MS = 20
const LONGEST_BURST_MS = 1000
/** What raises no event, such as a new commit, is looked for this often, or less often if looking is dear. */
const POLL_MS = 1000
const REST_PER_LOOK = 25
/** A write that raises no event is looked for after a rest this many times as long as the look takes, within bounds. */
const REST_PER_SWEEP = 300
const LEAST_SWEEP_REST_MS = 5000
const MOST_SWEEP_REST_MS = 120_000

/** The swap, lock, probe and backup files of Vim, Emacs, nano, Kate, gedit, JetBrains, LibreOffice and browsers. */
const EDITOR_FILE =
  /^(\..*\.(sw[a-px]|kate-swp)|\.sw[a-px]|4913|.*~|\.#.+|#.+#|\.goutputstream-\w+|.+___jb_(tmp|old|bak)___|\.~lock\..+#|.+\.crswap)$/s

const isWorthRunning = ({ own }: SyncOutcome): boolean =>
  [...changedBy(own), ...own.plan.deletions.keys()].some((path) => !EDITOR_FILE.test(nameOf(path)))

const isConnectionLost = (error: BoxFault): boolean =>
  error instanceof BoxError && (error.reason === "cut" || error.reason === "unreachable")

const isEventWithin = ({ nextEvent }: Checkout, ms: number): Effect.Effect<boolean> =>
  Effect.timeoutTo(nextEvent, { duration: ms, onSuccess: () => true, onTimeout: () => false })

const aborted = (signal: AbortSignal): Effect.Effect<void> =>
  Effect.async((resume, interrupted) => {
    if (signal.aborted) resume(Effect.void)
    signal.addEventListener("abort", () => resume(Effect.void), { signal: interrupted })
  })

/** What it finds counts as an event. */
const sweepNowAndThen = ({ snapshot }: Checkout): Effect.Effect<never, never, Caller> =>
  Effect.gen(function* () {
    const sweep = Effect.flatMap(snapshot, ({ hasMissed }) => hasMissed).pipe(
      hearing(() => {}),
      Effect.ignore,
    )
    for (let restMs = 0; ; ) {
      yield* Effect.sleep(Math.min(Math.max(LEAST_SWEEP_REST_MS, restMs), MOST_SWEEP_REST_MS))
      const began = performance.now()
      yield* sweep
      restMs = REST_PER_SWEEP * (performance.now() - began)
    }
  })

/** Waits until the selection or its history is no longer what this sync sent, or its connection has ended. */
const untilDue = ({ own, checkout }: SyncOutcome): Effect.Effect<void, never, Caller> =>
  Effect.gen(function* () {
    const differs = checkout.snapshot.pipe(
      Effect.flatMap(({ hashed }) => hashed),
      Effect.map(({ tree }) => own.snapshot.tree.changesTo(tree).size > 0),
      // The sync will meet the same trouble, and tell of it.
      Effect.orElseSucceed(() => true),
      hearing(() => {}),
    )
    for (let restMs = POLL_MS; ; ) {
      const isStirring = checkout.hasNews() || (yield* isEventWithin(checkout, restMs))
      const burstEnd = performance.now() + LONGEST_BURST_MS
      while (isStirring && performance.now() < burstEnd && (yield* isEventWithin(checkout, QUIET_MS))) {}
      const began = performance.now()
      if ((yield* differs) || (own.history && (yield* own.history.hasMoved))) return
      restMs = checkout.isWatched() ? POLL_MS : Math.max(POLL_MS, REST_PER_LOOK * (performance.now() - began))
    }
  }).pipe(Effect.raceFirst(aborted(own.ended)), Effect.raceFirst(sweepNowAndThen(checkout)))

const unreadable = ({ message }: SelectError): Effect.Effect<never, InvalidRequestError> => refuse("localPath", message)

/** Syncs now and after every change. A failed sync is told, and tried again. Only a refusal at the start fails. */
export const keepSynced = (
  asked: WatchRequest,
  tell: (event: Unworded<WatchEvent>) => Effect.Effect<unknown>,
): Effect.Effect<never, InvalidRequestError, Box | Git | Fs | Caller | Scope.Scope> =>
  Effect.gen(function* () {
    // A check syncs the whole repository, so its watch does.
    const whole = asked.check && (yield* Effect.catchTag(planSync(asked), "FsError", unreadable))
    const request: WatchRequest = { ...asked, ...whole, dest: asked.dest }
    const { cmd } = request
    const guard = new ProtectionGuard(
      Effect.flatMap(userSyncsOf(request), ({ last }) => last).pipe(Effect.orElseSucceed(() => 0)),
    )
    const running = yield* FiberHandle.make()
    const runWasLost = yield* Effect.makeLatch()
    let isFirst = true
    let isRunOwed = true
    let pauseMs = FIRST_PAUSE_MS
    // The pause keeps a command that brings its own connection down from starting over and over at full speed.
    const runAgain = Effect.sleep(FIRST_PAUSE_MS).pipe(
      Effect.andThen(() => {
        isRunOwed = true
        return runWasLost.open
      }),
    )
    const tellNotRun = (error: BoxFault): Effect.Effect<unknown> =>
      Effect.andThen(tell({ type: "notRun", error }), isConnectionLost(error) ? runAgain : Effect.void)
    const runAfter = (outcome: SyncOutcome, cmd: string): Effect.Effect<unknown, never, Box | Fs | Caller> =>
      Effect.gen(function* () {
        const prepared = yield* prepareTrees(request, outcome.own)
        const { result: setup, baselineEnv } = prepared
        if (setup !== undefined) yield* tell({ type: "prepared", result: setup })
        if (setup?.ok === false) return
        yield* tell({ type: "running", cmd })
        const inDest = requestInDest({ ...request, cmd, ports: undefined }, outcome, prepared)
        const { result } = yield* execOn(inDest, { noDefaultTimeout: true, baselineEnv }, outcome.own.opened.source)
        yield* tell({ type: "ran", result })
      }).pipe(Effect.catchAll(tellNotRun))
    const checkNow = check({ ...asked, ports: undefined, affected: true }, { noDefaultTimeout: true }, guard).pipe(
      Effect.flatMap((result) => tell({ type: "checked", result })),
      Effect.catchTags({ FsError: unreadable, GitError: unreadable }),
      Effect.catchAll((error) =>
        "partial" in error ? Effect.andThen(tell({ type: "notSynced", error }), runAgain) : tellNotRun(error),
      ),
    )
    const hasWork = cmd !== undefined || asked.check === true
    const findMadeLater = hasWork ? leftToSetup(request) : undefined

    let ports = request.dryRun ? undefined : request.ports
    // If the box is lost just now, the next sync tells of that, and this is tried again after it.
    const forwardOnce = Effect.gen(function* () {
      const opened = yield* forwardAny({ id: request.id, ports })
      ports = undefined
      if (opened) yield* tell({ type: "forwarded", ports: opened })
    }).pipe(Effect.catchTag("BoxError", () => Effect.void))

    let complaint = { message: "", at: 0 }
    for (; ; isFirst = false) {
      yield* runWasLost.close
      const outcome = yield* Effect.either(syncTrees(request, { isTidy: true, guard, findMadeLater }))
      if (Either.isLeft(outcome)) {
        const error = outcome.left
        if (isFirst && error instanceof InvalidRequestError) return yield* error
        if (error.message !== complaint.message || performance.now() - complaint.at > REMINDER_MS) {
          complaint = { message: error.message, at: performance.now() }
          yield* tell({ type: "notSynced", error })
        }
        isRunOwed ||= "partial" in error && error.partial
        yield* Effect.sleep(pauseMs)
        pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)
        continue
      }
      yield* forwardOnce
      const { result } = outcome.right
      complaint = { message: "", at: 0 }
      pauseMs = FIRST_PAUSE_MS
      isRunOwed ||= isWorthRunning(outcome.right)
      const mayRun = hasWork && isRunOwed && result.ok && !request.dryRun
      // The run before must be over, so that its output and its ports are not the new one's.
      if (mayRun) yield* FiberHandle.clear(running)
      yield* tell({ type: "synced", result })
      if (mayRun) isRunOwed = false
      if (mayRun)
        yield* FiberHandle.run(running, asked.check || cmd === undefined ? checkNow : runAfter(outcome.right, cmd))
      yield* Effect.raceFirst(untilDue(outcome.right), runWasLost.await)
    }
  })
