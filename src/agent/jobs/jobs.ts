import { once } from "node:events"
import { connect } from "node:net"
import { setTimeout } from "node:timers/promises"
import type { Message, Received } from "../../wire/fields.ts"
import { NO_BYTES } from "../../wire/frames.ts"
import type { ReadJob, StartJob, StopJob } from "../../wire/job-messages.ts"
import { type Agent, Refusal } from "../context.ts"
import { planJob } from "../exec/exec.ts"
import { startKeeper } from "./keeper.ts"
import { type LogPiece, LogReader } from "./log.ts"
import { hasText, Sieve } from "./sieve.ts"
import { allJobs, claimJob, jobFolder, KEPT_DAYS, POLL_MS, readJob, type StoredJob, stopJob } from "./store.ts"

/** How far back a text may begin, beyond its own length, because of colours within it. */
const COLOUR_BYTES = 256
/** With no other test of readiness, a job must last this long. A mistyped command is over sooner. */
const SETTLING_MS = 150

const knownJob = (root: string, jobId: string): StoredJob => {
  const job = readJob(root, jobId)
  if (job !== undefined) return job
  throw new Refusal(
    "jobId",
    `This box has no job ${jobId}. It may be another box's, or have been cleared away, as all are after ${KEPT_DAYS} days.`,
  )
}

const acceptsAt = async (port: number, host: string): Promise<boolean> => {
  const socket = connect({ port, host })
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(1000) })
    // While nothing listens, the system may give the probe that very port, and connect it to itself.
    return socket.localPort !== port
  } catch {
    return false
  } finally {
    socket.on("error", () => {}).destroy()
  }
}

/** A server that binds `localhost` may be on either address. */
export const accepts = async (port: number): Promise<boolean> =>
  (await acceptsAt(port, "127.0.0.1")) || acceptsAt(port, "::1")

/** Tells whether the pieces so far have held `text`, which may lie across several. */
export const lookingFor = (text: string): ((piece: LogPiece) => boolean) => {
  const recent = { stdout: NO_BYTES, stderr: NO_BYTES }
  return ({ stream, bytes }) => {
    const window = Buffer.concat([recent[stream], bytes])
    recent[stream] = window.subarray(-(Buffer.byteLength(text) + COLOUR_BYTES))
    return hasText(window, text)
  }
}

/** Neighbours of one stream go as one message, since a log may consist of single bytes. */
const sendPieces = async ({ channel }: Agent, pieces: ReadonlyArray<LogPiece>): Promise<void> => {
  let run: Array<Buffer> = []
  for (const [at, { stream, bytes, skipped }] of pieces.entries()) {
    run.push(bytes)
    const next = pieces[at + 1]
    if (!skipped && next?.stream === stream && !next.skipped) continue
    await channel.send({ type: "output", stream, skipped }, Buffer.concat(run))
    run = []
  }
}

interface Following {
  readonly sieve: Sieve
  readonly forSec: number
  /** Ends the following early, if it likes what has come so far. */
  readonly isEnough?: (pieces: ReadonlyArray<LogPiece>) => Promise<boolean>
}

/** Sends a job's output, and gives the state that it had just before the last of that was read. */
const follow = async (agent: Agent, jobId: string, { sieve, forSec, isEnough }: Following): Promise<StoredJob> => {
  const { root, channel } = agent
  const { cwd, dest } = knownJob(root, jobId)
  const deadline = performance.now() + forSec * 1000
  agent.pace()
  await channel.send({ type: "started", cwd, dest })
  const log = new LogReader(jobFolder(root, jobId))
  try {
    for (;;) {
      const job = knownJob(root, jobId)
      const pieces = log.read()
      await sendPieces(agent, sieve.add(pieces))
      if (job.state === "running" && (await isEnough?.(pieces))) return job
      const isLate = performance.now() >= deadline
      // A job may write faster than its log can be sent, so that its end is never reached.
      const isBehind = pieces.length > 0 && !(job.state === "running" && performance.now() > deadline + 10_000)
      if (isBehind) continue
      const isLast = isLate || job.state !== "running"
      await sendPieces(agent, sieve.caughtUp(isLast))
      if (isLast) return job
      await setTimeout(POLL_MS)
      channel.ended.throwIfAborted()
    }
  } finally {
    log.close()
  }
}

export const startJob = async (agent: Agent, request: Received<typeof StartJob>): Promise<void> => {
  const { root, channel } = agent
  const { jobId, readyPort, readyLog, body } = request
  const plan = await planJob(root, { ...request, hasInput: body.length > 0 }, true)
  // The port of a job that is sent again may be that job's own.
  if (readyPort !== undefined && readJob(root, jobId) === undefined && (await accepts(readyPort)))
    throw new Refusal(
      "readyPort",
      `Port ${readyPort} on the box is in use already, so it cannot show that this job is ready. Stop what listens there, which may be an earlier job, or use another port.`,
    )
  const claim = claimJob(root, jobId)
  if (claim === "taken") return void (await channel.send({ type: "begun" }))
  if (claim !== "claimed") throw new Error(`A background job needs a record on the box's disk. ${claim.message}`)
  await startKeeper(plan, body)

  const hasTest = readyPort !== undefined || readyLog !== undefined
  if (!hasTest) await setTimeout(SETTLING_MS)
  const sees = readyLog === undefined ? undefined : lookingFor(readyLog)
  let hasSeen = false
  let isReady = false
  const job = await follow(agent, jobId, {
    sieve: new Sieve(undefined, undefined),
    forSec: request.readyWithinSec ?? Number.POSITIVE_INFINITY,
    isEnough: async (pieces) => {
      hasSeen ||= sees === undefined || pieces.some(sees)
      isReady = hasSeen && (readyPort === undefined || (await accepts(readyPort)))
      return isReady
    },
  })
  // With nothing to wait for, a quick success must not depend on whether it was seen running.
  const wasReady = job.exit?.exitCode === 0 && !hasTest
  await channel.send({ type: "jobState", ...job, isReady: isReady || wasReady })
}

export const answerReadJob = async (agent: Agent, request: Message<typeof ReadJob>): Promise<void> => {
  const following = { sieve: new Sieve(request.grep, request.tail), forSec: request.followSec ?? 0 }
  await agent.channel.send({ type: "jobState", ...(await follow(agent, request.jobId, following)) })
}

export const answerListJobs = async ({ root, channel }: Agent): Promise<void> =>
  void (await channel.send({ type: "jobList", jobs: allJobs(root) }))

export const answerStopJob = async ({ root, channel }: Agent, { jobId }: Message<typeof StopJob>): Promise<void> => {
  if (!(await stopJob(root, jobId)))
    throw new Error(
      `Job ${jobId} was told to stop, and has not ended yet. The process that watches it may be suspended.`,
    )
  await channel.send({ type: "jobState", ...knownJob(root, jobId) })
}
