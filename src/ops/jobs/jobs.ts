// A job is one of this process, if `waitSec` made it so, and else one that the box has on record.

import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import type { BoxFault, BoxJobState, BoxJobs, JobReading } from "../../box/endpoint.ts"
import { isGoingOn, type JobFault, type OwnJob } from "../../box/own-jobs.ts"
import { Box } from "../../box/service.ts"
import { type Caller, emit, withProgressTicks } from "../../domain/caller.ts"
import type { ExecResult } from "../../domain/exec.ts"
import type * as Jobs from "../../domain/jobs.ts"
import { notesAmong, type Unworded } from "../../domain/notes.ts"
import { shown } from "../../domain/path.ts"
import { clipped } from "../../verdict/words.ts"
import { bounded } from "../exec/excerpt.ts"
import { endedResult, finishedOf, type SeenJob, unfinishedResult } from "../exec/result.ts"
import { treeChangedWarning } from "../exec/warnings.ts"
import { watchJob } from "./background.ts"
import { collect } from "./waitable.ts"

const ENDED_LISTED = 20
const CMD_CHARS = 200
/** JSON has no infinity. */
const FOR_EVER_SEC = 1e9

type Asking<A, E = BoxFault> = Effect.Effect<A, E, Box | Caller>

const onBox = <A>(
  id: string | undefined,
  use: (jobs: BoxJobs) => Effect.Effect<A, BoxFault, Scope.Scope | Caller>,
): Asking<A> =>
  Effect.gen(function* () {
    const { resolve, connect } = yield* Box
    return yield* use((yield* connect(yield* resolve(id))).jobs)
  }).pipe(Effect.scoped)

const readLog = (id: string | undefined, jobId: string, reading: JobReading): Asking<SeenJob> =>
  onBox(id, (jobs) => Effect.flatMap(jobs.read(jobId, reading), watchJob))

const ownJob = (jobId: string): Effect.Effect<OwnJob | undefined, never, Box> =>
  Effect.map(Box, ({ ownJobs }) => ownJobs.all.get(jobId))

const summaryOf = ({ jobId, cmd, cwd, state, exit, isBackground, ageMs }: BoxJobState): Jobs.JobSummary => ({
  jobId,
  cmd: clipped(cmd, CMD_CHARS),
  cwd: shown(cwd),
  running: state === "running",
  exitCode: exit?.exitCode,
  lost: state === "lost" || undefined,
  background: isBackground || undefined,
  ageSec: Math.round(ageMs / 1000),
})

const ownSummary = (job: OwnJob): Jobs.JobSummary => ({
  jobId: job.jobId,
  cmd: clipped(job.cmd || (job.command()?.cmd ?? ""), CMD_CHARS),
  cwd: job.command()?.cwd ?? ".",
  running: isGoingOn(job),
  ageSec: Math.round((Date.now() - job.startedAt) / 1000),
})

export const listJobs = ({ id, all }: Jobs.ListJobsRequest): Asking<Jobs.JobList> =>
  Effect.gen(function* () {
    const { resolve, ownJobs } = yield* Box
    const { key } = yield* resolve(id)
    const known = new Map((yield* onBox(id, ({ list }) => list)).map((job) => [job.jobId, summaryOf(job)]))
    // A job's command may be over, or not have begun, while the rest of its work goes on.
    for (const job of ownJobs.all.values())
      if (job.boxKey === key && (isGoingOn(job) || !known.has(job.jobId))) known.set(job.jobId, ownSummary(job))
    let ended = 0
    const jobs = [...known.values()]
      .sort((a, b) => a.ageSec - b.ageSec)
      .filter(({ running }) => running || all || ++ended <= ENDED_LISTED)
    return { jobs, older: known.size - jobs.length || undefined }
  })

export const jobLogs = ({ id, jobId, follow, grep, tail }: Jobs.JobLogsRequest): Asking<Unworded<Jobs.JobLogs>> =>
  Effect.gen(function* () {
    const own = yield* ownJob(jobId)
    const command = own ? own.command() : { box: id, jobId }
    const isBusy = (): boolean => own !== undefined && isGoingOn(own)
    if (command === undefined) return { jobId, running: isBusy(), stdout: "", stderr: "", truncated: false }
    const followSec = follow ? FOR_EVER_SEC : undefined
    const job = yield* readLog(command.box, command.jobId, { grep, tail, followSec })
    const { skippedBytes, output } = job
    const { running, lost, exitCode } = summaryOf(job)
    return {
      jobId,
      running: running || isBusy(),
      lost,
      exitCode: isBusy() ? undefined : exitCode,
      ...bounded(output.stdout, output.stderr),
      notes: notesAmong(
        skippedBytes > 0 && { code: "log-cut", skippedBytes },
        job.isLogCut && { code: "log-cut", skippedBytes: 0 },
        lost && { code: "job-lost" },
      ),
    }
  })

const wasStopped = ({ fiber }: OwnJob): boolean => {
  const exit = fiber.unsafePoll()
  return exit !== null && Exit.isInterrupted(exit)
}

/** Work that was stopped has no result of its own. */
const waitForOwn = (job: OwnJob, waitSec: number | undefined): Asking<object, JobFault> =>
  Effect.catchAllCause(collect(job, waitSec), (cause) =>
    wasStopped(job)
      ? Effect.succeed<Unworded<Jobs.UnfinishedResult>>({
          ...job.soFar(),
          running: false,
          notes: [{ code: "job-stopped" }],
        })
      : Effect.failCause(cause),
  )

const waitOnBox = ({ id, jobId, waitSec }: Jobs.WaitJobRequest): Asking<Unworded<ExecResult | Jobs.UnfinishedResult>> =>
  Effect.gen(function* () {
    const box = yield* (yield* Box).resolve(id)
    const job = yield* readLog(id, jobId, { followSec: waitSec ?? FOR_EVER_SEC })
    const ran = finishedOf(job)
    if (ran === undefined) return unfinishedResult(box.id, job)
    const result = endedResult(job, ran)
    const notes = notesAmong(...(result.notes ?? []), job.isLogCut && { code: "log-cut", skippedBytes: 0 })
    return { ...result, notes, warning: treeChangedWarning(ran, undefined) || undefined }
  })

/** Gives the result that the job's own call would have given, or that call's error. A cancel leaves the job alone. */
export const waitForJob = (request: Jobs.WaitJobRequest): Asking<object, JobFault> =>
  Effect.gen(function* () {
    const own = yield* ownJob(request.jobId)
    yield* emit({ type: "progress", progress: { phase: "running", message: "waiting" }, isTimed: true })
    return yield* own ? waitForOwn(own, request.waitSec) : waitOnBox(request)
  }).pipe(withProgressTicks())

/** Ends all that the job started. A job that is over already stays as it is. */
export const stopJob = ({ id, jobId }: Jobs.StopJobRequest): Asking<Unworded<Jobs.StoppedJob>> =>
  Effect.gen(function* () {
    const own = yield* ownJob(jobId)
    if (own !== undefined) yield* Fiber.interrupt(own.fiber)
    if (own !== undefined && own.command()?.jobId !== jobId) return { ok: true, ...ownSummary(own) }
    const job = yield* onBox(own?.command()?.box ?? id, ({ stop }) => stop(jobId))
    const notes = notesAmong(job.exit?.leftRunning && !job.isBackground && { code: "left-running" })
    return { ok: true, ...summaryOf(job), notes }
  })
