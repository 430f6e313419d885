import { setTimeout as sleep } from "node:timers/promises"
import type { StreamName } from "../../domain/events.ts"
import { MB } from "../../domain/limits.ts"
import type { TerminalSize } from "../../domain/terminal.ts"
import { quietly } from "../../fs/disk.ts"
import { watchBursts } from "../bursts.ts"
import { forgetLoginPath } from "../exec/login-path.ts"
import { type Launch, type Shell, startShell } from "../exec/shell.ts"
import { startInTerminal } from "../exec/terminal.ts"
import { LONGEST_TIMER_MS } from "../timer.ts"
import { LogWriter } from "./log.ts"
import {
  addToRecord,
  forgetJob,
  holdPulse,
  isStopAsked,
  type JobExit,
  type JobFacts,
  jobFolder,
  recordExit,
  recordStart,
  sweepJobs,
} from "./store.ts"

/** As `timeout` exits. */
const TIMED_OUT = 124
const NOT_FOUND = 127
/** Only KILL keeps the shell from reporting the exit code. */
const KILLED = 137
/** For a command that answers a stop by exiting with 0, which must not read as a pass. */
const TERMINATED = 143
const STOP_POLL_MS = 200

/** A service is a background job that ends by itself once its tree has stopped using it. */
export interface Lease {
  /** Its time is that of the last use. If it is gone, so is the tree. */
  readonly file: string
  readonly idleMs: number
  /** Removed when the job is over. */
  readonly dataFolder: string
}

/** All that it takes to run a job. It can be sent to another process. */
export interface JobPlan {
  readonly root: string
  readonly facts: JobFacts
  readonly launch: Launch
  readonly terminal?: TerminalSize | undefined
  /** Whatever outlives its shell is ended. */
  readonly leavesNothing?: boolean
  /** Only a service has one. */
  readonly lease?: Lease
}

export interface SupervisedJob extends Pick<Shell, "stdin" | "resize"> {
  readonly stop: () => void
  /** Resolves once the end is on record. */
  readonly exit: Promise<JobExit>
  /** Call it after `exit`. For a background job it first waits for whatever that has left running. */
  readonly finish: () => Promise<void>
}

/** Runs a command under its timeout, and keeps its record and its log. Its output waits for as long as `take` does. */
export const supervise = async (
  { root, facts, launch, terminal, leavesNothing }: JobPlan,
  take?: (stream: StreamName, bytes: Buffer) => Promise<unknown>,
): Promise<SupervisedJob> => {
  const folder = jobFolder(root, facts.jobId)
  // A background job has no other way to be reached. Any other command can do without its record.
  let pulse = facts.isBackground ? holdPulse(folder) : undefined
  if (facts.isBackground) await pulse?.then(() => recordStart(folder, facts))
  else quietly(() => recordStart(folder, facts))
  const log = new LogWriter(folder, () => quietly(() => addToRecord(folder, { isLogCut: true })))
  const changedBy = watchBursts(root, facts.dest?.folder ?? facts.cwd)
  const startedAt = performance.now()
  const keep = (stream: StreamName, bytes: Buffer): unknown => {
    log.add(stream, bytes)
    return take?.(stream, bytes)
  }
  const shell = await (terminal ? startInTerminal(launch, terminal, keep) : startShell(launch, keep)).catch((cause) => {
    forgetJob(folder)
    throw cause
  })

  let stopping: Promise<void> | undefined
  let isTheirsToStop = true
  const stop = (): void => {
    if (isTheirsToStop) stopping ??= shell.stop()
  }
  let timedOut = false
  const timer = setTimeout(
    () => {
      timedOut = true
      stop()
    },
    Math.min((facts.timeoutSec ?? Number.POSITIVE_INFINITY) * 1000, LONGEST_TIMER_MS),
  )
  const poll = setInterval(() => {
    // Making the pipe starts a program, which a short command is spared.
    pulse ??= holdPulse(folder)
    if (isStopAsked(folder, facts.isBackground)) stop()
  }, STOP_POLL_MS)

  const awaitExit = async (): Promise<JobExit> => {
    const code = (await shell.exitCode) ?? KILLED
    const durationMs = Math.round(performance.now() - startedAt)
    const isStopped = stopping !== undefined && !timedOut
    clearTimeout(timer)
    isTheirsToStop = facts.isBackground
    await (stopping ?? shell.awaitHelpers())
    await shell.release()
    if (!facts.isBackground) shell.stopListening()
    const exit: JobExit = {
      exitCode: timedOut ? TIMED_OUT : code || (isStopped ? TERMINATED : 0),
      timedOut,
      durationMs,
      changedBy: changedBy(),
      isStopped: isStopped || undefined,
      leftRunning: (stopping === undefined && shell.hasProcesses()) || undefined,
      isLogCut: log.isCut || undefined,
    }
    if (leavesNothing && exit.leftRunning) await shell.stop()
    recordExit(folder, exit)
    // The missing program may be one that a profile has just begun to provide.
    if (code === NOT_FOUND) forgetLoginPath(root)
    return exit
  }

  const finish = async (): Promise<void> => {
    while (facts.isBackground && stopping === undefined && shell.hasProcesses()) await sleep(STOP_POLL_MS)
    clearInterval(poll)
    await stopping
    shell.stopListening()
    log.close()
    await pulse?.then((letGo) => letGo())
    sweepJobs(root, log.size > MB)
  }

  return {
    stdin: shell.stdin,
    resize: shell.resize,
    stop,
    exit: awaitExit().finally(() => facts.isBackground || clearInterval(poll)),
    finish,
  }
}
