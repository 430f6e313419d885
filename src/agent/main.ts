import { once } from "node:events"
import { accessSync, constants, realpathSync } from "node:fs"
import { homedir } from "node:os"
import { resolve } from "node:path"
import type { Readable } from "node:stream"
import { messageOf } from "../domain/text.ts"
import { machineId, makeFolders } from "../fs/disk.ts"
import { optimizeLateAtFirst } from "../fs/optimizer.ts"
import { Channel } from "../wire/channel.ts"
import { HELD_CERTS_VARIABLE } from "../wire/install.ts"
import { AGENT_MARKER, FEATURES, PROTOCOL } from "../wire/messages.ts"
import { Multiplexer } from "../wire/multiplexer.ts"
import { startsPacket } from "../wire/packets.ts"
import type { AgentState } from "./context.ts"
import { giveUp, serveStream, stateAt } from "./dispatch.ts"
import { KEEPER_ARGUMENT, keepJob } from "./jobs/keeper.ts"
import { restoreVariables } from "./runtime.ts"
import { holdInUse } from "./use.ts"

const MOST_STREAMS = 1000
/** How long an operation may take to tidy up after a signal. */
const LEAVING_MS = 5000

const makeRoot = (root: string): string => {
  try {
    makeFolders(root)
    return realpathSync.native(root)
  } catch (cause) {
    throw new Error(
      `The root ${root} cannot be created (${messageOf(cause)}). Give the box a root that its user may write.`,
    )
  }
}

const writeErrorIn = (root: string): string | undefined => {
  try {
    accessSync(root, constants.W_OK | constants.X_OK)
    return undefined
  } catch (cause) {
    return messageOf(cause)
  }
}

const restoreCerts = (): void => {
  const certs = process.env[HELD_CERTS_VARIABLE]
  delete process.env[HELD_CERTS_VARIABLE]
  if (certs !== undefined) process.env.NODE_EXTRA_CA_CERTS = certs
}

/** A signal ends the agent as the end of its input does, so that commands are stopped and locks released. */
const leave = (): void => {
  process.stdin.destroy()
  setTimeout(() => process.exit(1), LEAVING_MS)
}

/** The first bytes of the input, which stay unread. Nothing if it ends first. */
const peek = (input: Readable): Promise<Buffer | undefined> =>
  new Promise((resolve) => {
    const onData = (chunk: Buffer): void => {
      input.pause().unshift(chunk)
      resolve(chunk)
    }
    if (input.destroyed) resolve(undefined)
    else
      input
        .once("data", onData)
        .once("close", () => resolve(undefined))
        .resume()
  })

/** Returns when the connection is over and every operation has tidied up. */
const serveStreams = async (state: AgentState): Promise<void> => {
  const running = new Set<Promise<unknown>>()
  const { ended } = new Multiplexer(process.stdin, process.stdout, (stream) => {
    const channel = new Channel(stream.input, stream.output)
    const served =
      running.size < MOST_STREAMS
        ? serveStream(state, channel, () => stream.pace())
        : giveUp(channel, `The box already runs ${MOST_STREAMS} operations for this client. Wait for some to end.`)
    const endUse = holdInUse()
    running.add(served)
    served.then(() => {
      endUse()
      stream.close()
      running.delete(served)
    })
  })
  if (!ended.aborted) await once(ended, "abort")
  process.stdin.destroy()
  await Promise.all(running)
}

/** The agent's last argument is the root. It speaks on stdin and stdout, and ends when stdin does. */
const main = async (): Promise<void> => {
  for (const signal of ["SIGTERM", "SIGHUP", "SIGINT"]) process.on(signal, leave)
  restoreCerts()
  restoreVariables()
  optimizeLateAtFirst()
  const channel = new Channel(process.stdin, process.stdout)
  channel.detach()
  process.stdout.write(AGENT_MARKER)
  try {
    const givenRoot = resolve((process.argv.at(-1) ?? "").replace(/^~(?=\/|$)/, homedir))
    const root = makeRoot(givenRoot)
    const about = { root, givenRoot, machine: machineId(), writeError: writeErrorIn(root) }
    await channel.send({ type: "hello", protocol: PROTOCOL, features: FEATURES, ...about })
    const first = await peek(process.stdin)
    if (first === undefined) return
    if (startsPacket(first)) await serveStreams(stateAt(root))
    else await serveStream(stateAt(root), new Channel(process.stdin, process.stdout))
  } catch (cause) {
    await channel.send({ type: "failed", message: messageOf(cause) })
  }
}

const life = process.argv[1] === "-" && process.argv[2] === KEEPER_ARGUMENT ? keepJob() : main()
life.finally(() => process.exit())
