import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type { BoxFault, BoxJob, JobOrder } from "../../box/endpoint.ts"
import { type Caller, callerTerms, emit } from "../../domain/caller.ts"
import { type InvalidRequestError, refuse } from "../../domain/errors.ts"
import { announce, type CommandCall } from "../exec/command.ts"
import { noOutputs } from "../exec/excerpt.ts"
import { wholeInput } from "../exec/input.ts"
import type { SeenJob } from "../exec/result.ts"

type Readiness = Pick<JobOrder, "readyPort" | "readyLog" | "readyWithinSec">

interface BackgroundRequest extends Readiness {
  readonly background?: boolean | undefined
  readonly baseline?: unknown
  readonly pull?: unknown
}

/** Refuses fields that contradict each other. */
export const checkBackground = (request: BackgroundRequest): Effect.Effect<void, InvalidRequestError, Caller> =>
  Effect.flatMap(callerTerms, ({ field, set }) => {
    const background = set({ background: true })
    const needsEnd = (["baseline", "pull"] as const).find((name) => request[name])
    const needsJob = (["readyPort", "readyLog"] as const).find((name) => request[name])
    if (request.background && needsEnd)
      return refuse(needsEnd, `${field(needsEnd)} needs the command's end, so it cannot go with ${background}.`)
    if (!request.background && needsJob)
      return refuse(needsJob, `${field(needsJob)} tells when a background job is ready. Add ${background}.`)
    return Effect.void
  })

/** Reads a job's output, which the caller gets too, up to the state that the box reports. */
export const watchJob = (job: BoxJob): Effect.Effect<SeenJob, BoxFault, Caller> =>
  Effect.gen(function* () {
    const output = noOutputs()
    let skippedBytes = 0
    const state = yield* job.drain((stream, bytes, skipped = 0) => {
      skippedBytes += skipped
      output[stream].size += skipped
      output[stream].add(bytes)
      return bytes.length === 0 ? Effect.void : emit({ type: "output", chunk: { tree: "mine", stream, bytes } })
    })
    return { ...state, output, skippedBytes }
  })

/** After this long a caller who cancels is let go, though the box has not confirmed the stop. */
const STOP_MS = 10_000

/** Starts a command that outlives this process, and follows it until it is ready or has ended. A cancel stops it. */
export const startInBackground = (call: CommandCall, readiness: Readiness): Effect.Effect<SeenJob, BoxFault, Caller> =>
  Effect.gen(function* () {
    const { jobs } = call.endpoint
    const input = call.input && (yield* wholeInput(call.input))
    // A job cannot be stopped before the box has it on record, so its start goes on through a cancel.
    const starting = yield* Effect.forkScoped(jobs.start({ ...call.command, ...readiness }, input))
    const stop = Effect.flatMap(Fiber.join(starting), ({ jobId }) => jobs.stop(jobId))
    return yield* Fiber.join(starting).pipe(
      Effect.tap((job) => announce(call, "mine", job)),
      Effect.flatMap(watchJob),
      Effect.onInterrupt(() => stop.pipe(Effect.interruptible, Effect.timeout(STOP_MS), Effect.ignore)),
    )
  }).pipe(Effect.scoped)
