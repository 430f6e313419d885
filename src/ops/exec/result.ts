// What a command's result says, whether its own call gives it or a later one.
import type { BoxCommand, BoxJobState } from "../../box/endpoint.ts"
import type { ExecResult } from "../../domain/exec.ts"
import type { UnfinishedResult } from "../../domain/jobs.ts"
import { type Fix, notesAmong, type Unworded } from "../../domain/notes.ts"
import { shown } from "../../domain/path.ts"
import { wantsBash } from "./bashisms.ts"
import type { FinishedCommand } from "./command.ts"
import { bounded, MOST_OUTPUT_BYTES, type Outputs } from "./excerpt.ts"

/** A caller may ask many times while it waits, so it gets less than at the end. */
export const MOST_BYTES_SO_FAR = 4000

/** A job as the box has it now, with the output that has been read of it. */
export interface SeenJob extends BoxJobState {
  readonly output: Outputs
  readonly skippedBytes: number
}

/** How git and setuptools-scm say that they found no repository. */
const NO_REPOSITORY = /not a git repository|setuptools[-_]scm was unable to detect version/i

export const endedResult = (
  { cmd, shell, timeoutSec }: Pick<BoxCommand, "cmd" | "shell" | "timeoutSec">,
  ran: FinishedCommand,
): Unworded<ExecResult> => {
  const output = bounded(ran.output.stdout, ran.output.stderr)
  return {
    ok: ran.exitCode === 0,
    exitCode: ran.exitCode,
    jobId: ran.jobId,
    cwd: shown(ran.cwd),
    ...output,
    durationMs: ran.durationMs,
    timedOut: ran.timedOut,
    notes: notesAmong(
      ran.timedOut && { code: "timed-out", timeoutSec },
      ran.isStopped && { code: "job-stopped" },
      shell === undefined && wantsBash(cmd, output.stderr) && { code: "needs-bash" },
      ran.exitCode !== 0 && NO_REPOSITORY.test(output.stderr + output.stdout) && { code: "needs-git" },
    ),
    treeChanged: ran.changedBy?.length ? true : undefined,
  }
}

export const finishedOf = ({ exit, jobId, cwd, dest, output }: SeenJob): FinishedCommand | undefined =>
  exit && { ...exit, jobId, cwd, dest, output }

export const waitFix = (id: string, jobId: string): Fix => ({ operation: "jobs wait", fields: { id, jobId } })

/** `id` is the box's. */
export const unfinishedResult = (id: string, job: SeenJob): Unworded<UnfinishedResult> => {
  const { jobId, output, isReady = false } = job
  const running = job.state === "running"
  return {
    ok: running && isReady,
    running,
    lost: running ? undefined : true,
    jobId,
    cwd: shown(job.cwd),
    ...bounded(output.stdout, output.stderr, running ? MOST_BYTES_SO_FAR : MOST_OUTPUT_BYTES),
    durationMs: job.ageMs,
    notes: notesAmong(
      !running && { code: "job-lost" },
      running && job.isReady === false && { code: "not-ready", fix: { operation: "jobs logs", fields: { id, jobId } } },
      running && job.isReady === undefined && { code: "still-running", doing: undefined, fix: waitFix(id, jobId) },
    ),
  }
}
