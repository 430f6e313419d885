import { under } from "../../domain/path.ts"
import { codeOf, messageOf } from "../../domain/text.ts"
import { randomId } from "../../fs/disk.ts"
import type { Channel } from "../../wire/channel.ts"
import { Confirm, type Exec, Input, Resize, Stop } from "../../wire/exec-messages.ts"
import { type Message, parse } from "../../wire/fields.ts"
import type { WireMessage } from "../../wire/messages.ts"
import { type Agent, Refusal } from "../context.ts"
import { claimJob } from "../jobs/store.ts"
import { type JobPlan, type SupervisedJob, supervise } from "../jobs/supervise.ts"
import { isCheckTreeAt } from "../status.ts"
import { commandPath, findShell, ownEnvironment } from "./environment.ts"
import { fenceGit } from "./git-fence.ts"
import type { Observation } from "./observe.ts"
import { destAround, workingFolder } from "./places.ts"
import { redirectInto } from "./redirect.ts"
import { checkTerminal } from "./terminal.ts"

/** Works out where and how a command is to run, or refuses it. */
export const planJob = async (
  root: string,
  request: Omit<Message<typeof Exec>, "type">,
  isBackground: boolean,
): Promise<JobPlan> => {
  const { jobId = randomId(), cmd, shell, timeoutSec, hasInput = false, terminal } = request
  const cwd = workingFolder(root, request)
  const folder = under(root, cwd)
  const dest = destAround(root, cwd)
  const isCompared = dest !== undefined && (request.observe !== undefined || isCheckTreeAt(root, dest.folder))
  const redirected = isCompared ? redirectInto(root, dest.folder) : String
  const inTree = (env: Iterable<[string, string | undefined]>): Record<string, string> =>
    Object.fromEntries([...env].map(([name, value = ""]) => [name, redirected(value)]))
  const own = inTree(request.env)
  const PATH = redirected(await commandPath(root))
  const path = own.PATH ?? PATH
  if (terminal) checkTerminal(PATH)
  return {
    root,
    facts: { jobId, cmd, cwd, dest, shell, timeoutSec, isBackground },
    launch: {
      cmd,
      shell: shell === undefined ? "/bin/sh" : findShell(shell, `${path}:${PATH}`, folder),
      folder,
      env: { ...fenceGit(root, inTree(Object.entries(ownEnvironment())), own), PATH, PWD: folder },
      path,
      hasInput,
    },
    terminal,
  }
}

const explain = (cause: unknown, folder: string): never => {
  if (codeOf(cause) === "E2BIG")
    throw new Refusal("cmd", "cmd or env is longer than the box allows. Put it in a file, sync that, and run the file.")
  throw new Error(`/bin/sh could not be started in ${folder}: ${messageOf(cause)}`)
}

/** Passes input on until the client says stop. It never waits for the command, so a stop is always heard. */
const listen = async (channel: Channel, { stdin, resize }: SupervisedJob, over: AbortSignal): Promise<void> => {
  for (;;) {
    const heard = parse(await channel.receive(over), Input, Resize, Stop)
    if (heard.type === "stop") return
    const count = heard.body.length
    if (heard.type === "resize") resize?.({ rows: heard.rows, columns: heard.columns })
    else if (count === 0) stdin?.end()
    else stdin?.write(heard.body, (error) => error || channel.send({ type: "inputTaken", count }).catch(() => {}))
  }
}

const runToEnd = async (channel: Channel, plan: JobPlan, events?: Observation["events"]): Promise<void> => {
  const { cwd, dest } = plan.facts
  const send = (head: WireMessage, bytes?: Buffer): Promise<unknown> =>
    channel.send(head, bytes).catch(() => job.stop())
  let isAnnounced = false
  const announce = (): void => {
    if (!isAnnounced) void send({ type: "started", cwd, dest })
    isAnnounced = true
  }
  const job: SupervisedJob = await supervise(plan, (stream, bytes) => {
    // Bun hands over a quick command's output before `supervise` has returned.
    announce()
    return send({ type: "output", stream }, bytes)
  }).catch((cause) => explain(cause, plan.launch.folder))
  announce()
  // Whether the client says stop or is gone, the command ends.
  const over = new AbortController()
  listen(channel, job, over.signal).then(job.stop, job.stop)
  const relayEvents = async (): Promise<void> => {
    for await (const lines of events?.(over.signal) ?? []) await channel.send({ type: "observed" }, lines)
  }
  // Its failure is heard once the command has ended.
  const relaying = relayEvents()
  relaying.catch(() => {})
  try {
    const exit = await job.exit.finally(() => over.abort())
    // A command that was stopped because the agent is leaving has no exit code of its own to report.
    channel.ended.throwIfAborted()
    await relaying
    await channel.send({ type: "exited", ...exit })
  } finally {
    await job.finish()
  }
}

export const exec = async ({ root, channel, pace }: Agent, request: Message<typeof Exec>): Promise<void> => {
  const plan = await planJob(root, request, false)
  const claim = claimJob(root, plan.facts.jobId)
  if (claim === "taken") return void (await channel.send({ type: "begun" }))
  if (claim !== "claimed" && request.jobId !== undefined) {
    await channel.send({ type: "confirm" })
    if (parse(await channel.receive(), Confirm, Stop).type === "stop") return
  }
  channel.ended.throwIfAborted()

  pace()
  const observation = request.observe && (await import("./observe.ts")).observe(plan, request.observe)
  try {
    await runToEnd(channel, observation?.plan ?? plan, observation?.events)
  } finally {
    observation?.discard()
  }
}
