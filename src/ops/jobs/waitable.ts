import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberRef from "effect/FiberRef"
import type { JobFault, OwnJob } from "../../box/own-jobs.ts"
import { Box } from "../../box/service.ts"
import { type Caller, hearing } from "../../domain/caller.ts"
import type { InvalidRequestError } from "../../domain/errors.ts"
import type { CallEvent, CommandStart } from "../../domain/events.ts"
import type { UnfinishedResult } from "../../domain/jobs.ts"
import type { Unworded } from "../../domain/notes.ts"
import { randomId } from "../../fs/disk.ts"
import { bounded, noOutputs } from "../exec/excerpt.ts"
import { MOST_BYTES_SO_FAR, waitFix } from "../exec/result.ts"

interface WaitableRequest {
  readonly id?: string | undefined
  readonly cmd?: string | undefined
  readonly waitSec?: number | undefined
}

/** Holds the id of the job that this work is, until a command has taken it. */
const unusedId = FiberRef.unsafeMake<Array<string>>([])

/** The id for an operation's main command. Under `waitSec` the first one gets the job's, so that they are one job. */
export const mainJobId: Effect.Effect<string> = Effect.map(FiberRef.get(unusedId), (ids) => ids.pop() ?? randomId())

/** What a job has told so far. */
class JobTrail {
  readonly startedAt = Date.now()
  command: CommandStart | undefined
  private doing: string | undefined
  private output = noOutputs()

  constructor(
    private readonly box: string,
    readonly jobId: string,
  ) {}

  hear(event: CallEvent): void {
    if (event.type === "progress") this.doing = event.progress.message
    if (event.type === "output" && event.chunk.tree === "mine") this.output[event.chunk.stream].add(event.chunk.bytes)
    if (event.type !== "started" || event.start.tree !== "mine") return
    this.output = noOutputs()
    if (this.command?.jobId !== this.jobId) this.command = event.start
  }

  soFar(): Unworded<UnfinishedResult> {
    const { jobId, doing } = this
    return {
      ok: false,
      running: true,
      jobId,
      cwd: this.command?.cwd,
      ...bounded(this.output.stdout, this.output.stderr, MOST_BYTES_SO_FAR),
      durationMs: Date.now() - this.startedAt,
      notes: [{ code: "still-running", doing, fix: waitFix(this.box, jobId) }],
    }
  }
}

/** The job's result, or what it has so far if that takes longer. The work goes on either way. */
export const collect = <A extends object, E extends JobFault>(
  { jobId, fiber, soFar }: OwnJob<A, E>,
  waitSec: number | undefined,
): Effect.Effect<A | Unworded<UnfinishedResult>, E, Box> =>
  Effect.gen(function* () {
    const exit = yield* Effect.timeoutOption(Fiber.await(fiber), (waitSec ?? Number.POSITIVE_INFINITY) * 1000)
    if (exit._tag === "None") return soFar()
    const result = yield* exit.value
    // It has left a background job of the same id, which only the box can tell about from now on.
    if ("running" in result) (yield* Box).ownJobs.forget(jobId)
    return result
  })

/**
 * Gives an operation `waitSec`: it runs as a job of this process, and the call returns after that long at the latest.
 * A cancel ends the work only while that first call waits.
 */
export const waitable =
  <Request extends WaitableRequest, Options, A extends object, E extends JobFault, R>(
    operation: (request: Request, options: Options) => Effect.Effect<A, E, R>,
  ) =>
  (
    request: Request,
    options: Options,
  ): Effect.Effect<A | Unworded<UnfinishedResult>, E | InvalidRequestError, R | Box | Caller> =>
    Effect.gen(function* () {
      if (request.waitSec === undefined) return yield* operation(request, options)
      const boxes = yield* Box
      const box = yield* boxes.find(request.id)
      const trail = new JobTrail(box.id, randomId())
      const { jobId, startedAt } = trail
      let isHeard = true
      const work = operation(request, options).pipe(
        hearing((event, passOn) => {
          trail.hear(event)
          return isHeard ? passOn(event) : undefined
        }),
        Effect.locally(unusedId, [jobId]),
      )
      const about = { jobId, startedAt, boxKey: box.key, cmd: request.cmd ?? "" }
      const soFar = (): Unworded<UnfinishedResult> => trail.soFar()
      return yield* Effect.uninterruptibleMask((restore) =>
        Effect.flatMap(boxes.ownJobs.start({ ...about, soFar, command: () => trail.command }, work), (job) =>
          Effect.onInterrupt(restore(collect(job, request.waitSec)), () => Fiber.interrupt(job.fiber)),
        ),
      ).pipe(Effect.ensuring(Effect.sync(() => (isHeard = false))))
    })
