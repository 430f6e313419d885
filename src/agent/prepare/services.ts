// The background jobs that each tree has for itself.
import { once } from "node:events"
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { type AddressInfo, createServer } from "node:net"
import { tmpdir } from "node:os"
import { setTimeout } from "node:timers/promises"
import * as v from "valibot"
import { keyOf, lstatIfPresent, quietly, randomId, removeAll, writeWhole } from "../../fs/disk.ts"
import { Id, type Message } from "../../wire/fields.ts"
import type { ServiceDone, ServiceSpec, ServicesOrder } from "../../wire/prepare-messages.ts"
import type { Agent } from "../context.ts"
import { planJob } from "../exec/exec.ts"
import { accepts, lookingFor } from "../jobs/jobs.ts"
import { renewLease, startKeeper } from "../jobs/keeper.ts"
import { LogReader } from "../jobs/log.ts"
import { claimJob, jobFolder, POLL_MS, readJob, stopJob } from "../jobs/store.ts"
import { holding, runByClient } from "./client.ts"
import type { Room } from "./output.ts"
import { inputsOfService } from "./service-inputs.ts"
import type { AddedVariables } from "./variables.ts"

const TAIL_BYTES = 3000
const DATA_PREFIX = "boxsync-data-"

/** Its file is the job's lease. */
const ServiceRecord = v.object({
  version: v.literal(1),
  /** Of its definition. It is empty until the service has been ready. */
  key: v.string(),
  jobId: Id,
  port: v.number(),
  dataFolder: v.pipe(v.string(), v.regex(new RegExp(`/${DATA_PREFIX}\\w+$`))),
})
type ServiceRecord = v.InferOutput<typeof ServiceRecord>

type Variables = ServiceSpec["env"]
type Outcome = Omit<Message<typeof ServiceDone>, "type" | "name" | "env"> & Pick<ServiceRecord, "dataFolder">

/** The services of one request, in one tree. */
interface ServicesWork {
  readonly agent: Agent
  readonly room: Room
  readonly order: ServicesOrder
  readonly shell: string | undefined
  /** The project's variables, and those of the services so far. */
  readonly env: Variables
  readonly added: AddedVariables
  /** Gets the file of each service before it starts, for `stopServices`. */
  readonly started: Array<string>
}

/** One service on its way to being ready. */
interface ServiceWork extends ServicesWork {
  readonly spec: ServiceSpec
  readonly file: string
}

const readRecord = (file: string): ServiceRecord | undefined =>
  quietly(() => v.parse(ServiceRecord, JSON.parse(readFileSync(file, "utf8"))))

const retire = async (root: string, file: string): Promise<void> => {
  const record = readRecord(file)
  if (record !== undefined) await stopJob(root, record.jobId)
  // A keeper that was killed has left it.
  if (record !== undefined) quietly(() => removeAll(record.dataFolder))
  rmSync(file, { force: true })
}

const freePort = async (): Promise<number> => {
  const server = createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  const { port } = server.address() as AddressInfo
  await once(server.close(), "close")
  return port
}

const filledIn = (env: Variables, { port, dataFolder }: Pick<ServiceRecord, "port" | "dataFolder">): Variables =>
  env.map(([name, text]) => [
    name,
    text.replace(/\$(?:(PORT|BOXSYNC_DATA)\b|\{(PORT|BOXSYNC_DATA)\})/g, (_, bare, braced) =>
      (bare ?? braced) === "PORT" ? String(port) : dataFolder,
    ),
  ])

/** The folder counts too, since it may be a new one. */
const keyOfService = async ({ room: { tree }, spec, shell, env }: ServiceWork): Promise<string> => {
  const { ino, birthtimeMs } = lstatIfPresent(tree.folder) ?? {}
  return keyOf(spec, shell, env, await tree.digestOf(await inputsOfService(tree, spec)), ino, birthtimeMs)
}

/** Gives what is known of a service that ended, or ran out of time, before it was ready. */
const awaitReady = async (
  { agent, spec, order }: ServiceWork,
  { jobId, port }: ServiceRecord,
): Promise<Outcome["failure"]> => {
  const log = new LogReader(jobFolder(agent.root, jobId))
  const sees = spec.readyLog === undefined ? undefined : lookingFor(spec.readyLog)
  const deadline = performance.now() + order.readyWithinSec * 1000
  const tails = { stdout: Buffer.alloc(0), stderr: Buffer.alloc(0) }
  try {
    for (;;) {
      const job = readJob(agent.root, jobId)
      const pieces = log.read()
      for (const { stream, bytes } of pieces)
        tails[stream] = Buffer.concat([tails[stream], bytes]).subarray(-TAIL_BYTES)
      const isRunning = job?.state === "running"
      if (isRunning && (sees ? pieces.some(sees) : await accepts(port))) return undefined
      if (isRunning ? performance.now() > deadline : pieces.length === 0)
        return { exitCode: job?.exit?.exitCode, stdout: String(tails.stdout), stderr: String(tails.stderr) }
      await setTimeout(pieces.length === 0 ? POLL_MS : 0)
      agent.channel.ended.throwIfAborted()
    }
  } finally {
    log.close()
  }
}

const start = async (work: ServiceWork, key: string): Promise<Outcome> => {
  const { agent, room, spec, shell, file, order } = work
  const { root } = agent
  const { name, cmd } = spec
  const jobId = randomId()
  const port = await freePort()
  await agent.channel.send({ type: "stepBusy", cmd, doing: "starting" })
  await retire(root, file)
  // Not below the root: a socket's path must be short, and a server that drops root's rights must still get there.
  const record = { version: 1, key: "", jobId, port, dataFolder: mkdtempSync(`${tmpdir()}/${DATA_PREFIX}`) } as const
  const { dataFolder } = record
  let isReady = false
  try {
    writeWhole(file, JSON.stringify(record))
    const own = filledIn([...spec.env, ["PORT", "$PORT"], ["BOXSYNC_DATA", "$BOXSYNC_DATA"]], record)
    const line = { cwd: room.tree.place, cmd, env: [...work.env, ...own] }
    const plan = await planJob(root, { ...line, jobId, orRoot: false, shell }, true)
    const claim = claimJob(root, jobId)
    if (claim instanceof Error) throw claim
    const lease = { file, idleMs: order.idleSec * 1000, dataFolder }
    await startKeeper({ ...plan, facts: { ...plan.facts, service: name }, lease }, Buffer.alloc(0))
    const renewing = setInterval(renewLease, Math.min(lease.idleMs / 4, 60_000), file)
    const failure = await awaitReady(work, record).finally(() => clearInterval(renewing))
    isReady = failure === undefined && (!spec.prepare || (await runByClient(agent, { ...line, cmd: spec.prepare })))
    if (isReady) writeWhole(file, JSON.stringify({ ...record, key }))
    return { state: isReady ? "started" : "failed", jobId, port, dataFolder, failure }
  } finally {
    if (!isReady) await retire(root, file)
  }
}

const makeReady = async (work: ServiceWork): Promise<Outcome> => {
  const { agent, room, spec, file } = work
  if (room.isClean) return start(work, "")
  const key = await keyOfService(work)
  const running = async (): Promise<Outcome | undefined> => {
    renewLease(file)
    const record = readRecord(file)
    if (record?.key !== key || readJob(agent.root, record.jobId)?.state !== "running") return undefined
    // A script may outlive the server that it started.
    const isUp = spec.readyLog !== undefined || (await accepts(record.port))
    return isUp
      ? { state: "running", jobId: record.jobId, port: record.port, dataFolder: record.dataFolder }
      : undefined
  }
  const startOnce = async (): Promise<Outcome> => (await running()) ?? start(work, key)
  return (await running()) ?? holding(agent, spec.cmd, `${room.tree.stateFolder}/starting`, startOnce)
}

export const stopServices = async (root: string, files: ReadonlyArray<string>): Promise<void> =>
  void (await Promise.all(files.map((file) => retire(root, file))))

/** Has each service of a tree running, in order, and stops all others there. In a clean room each is a new one. */
export const startServices = async (work: ServicesWork): Promise<void> => {
  const { agent, room, order } = work
  const folder = `${room.tree.stateFolder}/services`
  const run = room.isClean ? [randomId()] : []
  const fileOf = ({ name }: ServiceSpec): string => `${folder}/${keyOf(name, ...run)}.json`
  const wanted = order.specs.map(fileOf)
  const present = (quietly(() => readdirSync(folder)) ?? []).map((name) => `${folder}/${name}`)
  await stopServices(
    agent.root,
    present.filter((file) => file.endsWith(".json") && !wanted.includes(file)),
  )
  let env = work.added.over(work.env)
  for (const spec of order.specs) {
    work.started.push(fileOf(spec))
    const { dataFolder, ...outcome } = await makeReady({ ...work, spec, env, file: fileOf(spec) })
    const own = filledIn(spec.env, { port: outcome.port, dataFolder })
    await agent.channel.send({ type: "serviceDone", name: spec.name, env: own, ...outcome })
    if (outcome.state === "failed") return
    env = [...env, ...own]
  }
}
