// A background job has a process of its own, which keeps its log and records its end when the agent is long gone.

import { spawn } from "node:child_process"
import { once } from "node:events"
import { utimesSync } from "node:fs"
import { isWithin } from "../../domain/path.ts"
import { messageOf } from "../../domain/text.ts"
import { lstatIfPresent, quietly, removeAll } from "../../fs/disk.ts"
import { ownEnvironment } from "../exec/environment.ts"
import { interpreter } from "../runtime.ts"
import { holdInUse } from "../use.ts"
import { allJobs } from "./store.ts"
import { type JobPlan, type Lease, supervise } from "./supervise.ts"

/** The build wraps the agent's bundle in a function of this name. Its file may be gone, or never have been written. */
declare const wholeAgent: () => void

/** The first argument of an agent that is to be a keeper. */
export const KEEPER_ARGUMENT = "--keep-job"

interface KeeperOrder extends JobPlan {
  readonly inputBase64: string
}

interface KeeperReply {
  readonly fault?: string
}

/** Resolves once the job is running and on record. */
export const startKeeper = async (plan: JobPlan, input: Buffer): Promise<void> => {
  const { program, words, variables } = interpreter()
  const keeper = spawn(program, [...words, KEEPER_ARGUMENT], {
    cwd: "/",
    env: { ...ownEnvironment(), ...variables },
    detached: true,
    stdio: ["pipe", "ignore", "ignore", "ipc"],
  })
  await once(keeper, "spawn")
  keeper.stdin?.on("error", () => {}).end(`(${wholeAgent})(require)`)
  const { fault } = await new Promise<KeeperReply>((resolve) => {
    const onLoss = (): void => resolve({ fault: "The process that was to watch it ended at once." })
    keeper.once("message", resolve).once("disconnect", onLoss).on("error", onLoss)
    keeper.send({ ...plan, inputBase64: input.toString("base64") } satisfies KeeperOrder)
  })
  if (fault !== undefined) throw new Error(`The background job could not be started. ${fault}`)
}

const LONGEST_POLL_MS = 60_000

export const renewLease = (file: string): void => quietly(() => utimesSync(file, new Date(), new Date()))

/** Calls `stop` when the lease has run out. Any command that is running in the tree renews it. */
const watchLease = ({ root, facts }: JobPlan, { file, idleMs }: Lease, stop: () => void): void => {
  const look = (): void => {
    const isInUse = allJobs(root).some(
      ({ state, service, cwd }) => state === "running" && service === undefined && isWithin(cwd, facts.cwd),
    )
    if (isInUse) renewLease(file)
    if (Date.now() - (quietly(() => lstatIfPresent(file))?.mtimeMs ?? 0) > idleMs) stop()
  }
  setInterval(look, Math.min(LONGEST_POLL_MS, idleMs / 4)).unref()
}

const reply = (message: KeeperReply): Promise<unknown> => new Promise((resolve) => process.send?.(message, resolve))

/** A keeper's whole life. It handles no signal: if it dies, the job's watchdog ends the job, which then shows as lost. */
export const keepJob = async (): Promise<void> => {
  const [{ inputBase64, ...plan }] = (await once(process, "message")) as [KeeperOrder]
  // Under Node's name, a command's `pkill node` would end every job.
  process.title = "boxsync-job"
  const job = await supervise(plan).catch((cause) => reply({ fault: messageOf(cause) }).then(() => undefined))
  if (job === undefined) return
  job.stdin?.end(Buffer.from(inputBase64, "base64"))
  const { lease } = plan
  if (lease === undefined) holdInUse()
  else watchLease(plan, lease, job.stop)
  await reply({})
  await job.exit
  await job.finish()
  if (lease !== undefined) removeAll(lease.dataFolder)
}
