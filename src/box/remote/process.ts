import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { BoxError } from "../../domain/errors.ts"
import { MB } from "../../domain/limits.ts"
import { randomId } from "../../fs/disk.ts"
import {
  AlreadyStarted,
  Confirm,
  Exited,
  GRACE_SEC,
  InputTaken,
  Observed,
  Output,
  Started,
} from "../../wire/exec-messages.ts"
import { JobList, JobState } from "../../wire/job-messages.ts"
import type { BoxCommand, BoxFault, BoxJob, BoxJobs, Process } from "../endpoint.ts"
import type { Link } from "../link.ts"

/** How long past a command's timeout the box may stay silent. */
const PATIENCE_MS = 30_000
/** So much input may be on its way, or wait on the box for the command to read it. */
const INPUT_WINDOW_BYTES = 2 * MB
const INPUT_PIECE_BYTES = INPUT_WINDOW_BYTES / 8

const cut = (message: string, cause?: unknown): BoxError => new BoxError({ reason: "cut", message, cause })

/** Says what a lost connection means for the work that was under way. */
const ifCut = (meaning: string): (<A, R>(work: Effect.Effect<A, BoxFault, R>) => Effect.Effect<A, BoxFault, R>) =>
  Effect.mapError((error: BoxFault) =>
    error instanceof BoxError && error.reason === "cut" ? cut(`${meaning} ${error.message}`, error) : error,
  )

/** Fails a step that is still unanswered well after the box's own limit, which counts from now. */
const answeredWithin = (
  seconds: number | undefined,
  complaint: string,
): (<A>(step: Effect.Effect<A, BoxFault>) => Effect.Effect<A, BoxFault>) => {
  if (seconds === undefined) return (step) => step
  const deadline = performance.now() + seconds * 1000
  return (step) =>
    Effect.timeoutFail(step, {
      duration: Math.max(0, deadline - performance.now()) + PATIENCE_MS,
      onTimeout: () => cut(complaint),
    })
}

const HAD_BEGUN = "The box shows that it had begun."

/** Closing the stream would stop the command too, but a caller who cancels may want its port or its files next. */
const stopAndWait = (link: Link): Effect.Effect<void> =>
  link.send({ type: "stop" }).pipe(
    Effect.zipRight(
      Effect.repeat(link.receive(Started, Output, Observed, InputTaken, Exited), {
        until: ({ type }) => type === "exited",
      }),
    ),
    Effect.interruptible,
    Effect.timeout(Duration.seconds(GRACE_SEC + 1)),
    Effect.ignore,
  )

const inputTo = (link: Link, room: Effect.Semaphore): Process["stdin"] => ({
  write: (bytes) =>
    Effect.gen(function* () {
      for (let at = 0; at < bytes.length; at += INPUT_PIECE_BYTES) {
        const piece = bytes.subarray(at, at + INPUT_PIECE_BYTES)
        yield* room.take(piece.length)
        // A lost connection is reported by `drain`.
        yield* Effect.ignore(link.send({ type: "input" }, piece))
      }
    }),
  end: Effect.ignore(link.send({ type: "input" })),
})

export const spawnOn = (link: Link, command: BoxCommand): Effect.Effect<Process, BoxFault, Scope.Scope> =>
  Effect.gen(function* () {
    const jobId = command.jobId ?? randomId()
    const patiently = answeredWithin(command.timeoutSec, "The box gave no answer, even after the command's timeout.")
    let isOver = false
    const inTime = <A>(step: Effect.Effect<A, BoxFault>): Effect.Effect<A, BoxFault> =>
      step.pipe(
        patiently,
        Effect.tapError(() => Effect.sync(() => (isOver = true))),
        ifCut("The connection was lost, which ends the command. It may have run in part, and was not run again."),
      )

    yield* Effect.addFinalizer(() => (isOver ? Effect.void : stopAndWait(link)))
    const { cwd, dest } = yield* Effect.gen(function* () {
      yield* link.send({ type: "exec", ...command, jobId })
      const reply = yield* link.receive(Started, Confirm, AlreadyStarted)
      if (reply.type === "begun") return yield* cut(HAD_BEGUN)
      return reply.type === "started"
        ? reply
        : yield* Effect.andThen(link.send({ type: "confirm" }), link.receive(Started))
    }).pipe(inTime)
    const room = yield* Effect.makeSemaphore(INPUT_WINDOW_BYTES)
    return {
      jobId,
      cwd,
      dest,
      stdin: inputTo(link, room),
      resize: (size) => Effect.ignore(link.send({ type: "resize", ...size })),
      drain: (take, onEvent) =>
        Effect.gen(function* () {
          for (;;) {
            const reply = yield* inTime(link.receive(Output, Observed, InputTaken, Exited))
            isOver = reply.type === "exited"
            if (reply.type === "exited") return reply
            if (reply.type === "observed") for (const line of reply.body.toString().split("\n")) line && onEvent?.(line)
            else yield* reply.type === "output" ? take(reply.stream, reply.body) : room.release(reply.count)
          }
        }),
    }
  })

const jobOn = (link: Link, jobId: string, withinSec: number | undefined): Effect.Effect<BoxJob, BoxFault> => {
  const patiently = answeredWithin(withinSec, "The box gave no answer in time.")
  const goesOn = <A>(step: Effect.Effect<A, BoxFault>): Effect.Effect<A, BoxFault> =>
    step.pipe(patiently, ifCut(`The connection was lost, and job ${jobId} may still be running.`))
  return Effect.gen(function* () {
    const first = yield* goesOn(link.receive(Started, AlreadyStarted))
    if (first.type === "begun") return yield* goesOn(cut(HAD_BEGUN))
    const drain: BoxJob["drain"] = (take) =>
      Effect.gen(function* () {
        for (;;) {
          const reply = yield* goesOn(link.receive(Output, JobState))
          if (reply.type === "jobState") return reply
          yield* take(reply.stream, reply.body, reply.skipped)
        }
      })
    return { jobId, cwd: first.cwd, dest: first.dest, drain }
  })
}

export const jobsOn = (openStream: Effect.Effect<Link, BoxError, Scope.Scope>): BoxJobs => ({
  start: ({ jobId = randomId(), ...command }, input) =>
    Effect.flatMap(openStream, (link) =>
      Effect.andThen(
        link.send({ type: "startJob", ...command, jobId }, input),
        jobOn(link, jobId, command.readyWithinSec),
      ),
    ),
  read: (jobId, options) =>
    Effect.flatMap(openStream, (link) =>
      Effect.andThen(link.send({ type: "readJob", jobId, ...options }), jobOn(link, jobId, options.followSec ?? 0)),
    ),
  list: Effect.flatMap(openStream, (link) =>
    Effect.andThen(link.send({ type: "listJobs" }), link.receive(JobList)),
  ).pipe(
    Effect.map(({ jobs }) => jobs),
    Effect.scoped,
  ),
  stop: (jobId) =>
    Effect.flatMap(openStream, (link) =>
      Effect.andThen(link.send({ type: "stopJob", jobId }), link.receive(JobState)),
    ).pipe(Effect.scoped),
})
