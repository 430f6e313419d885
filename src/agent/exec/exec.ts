import { under } from "../../domain/path.ts"
import { codeOf, messageOf } from "../../domain/text.ts"
import type { Exec } from "../../wire/exec-messages.ts"
import type { Message } from "../../wire/fields.ts"
import type { WireMessage } from "../../wire/messages.ts"
import { watchBursts } from "../bursts.ts"
import { type Agent, Refusal } from "../context.ts"
import { LONGEST_TIMER_MS } from "../timer.ts"
import { destAround, workingFolder } from "./places.ts"
import { startShell } from "./shell.ts"

/** As `timeout` exits. */
const TIMED_OUT = 124
/** Only KILL keeps the shell from reporting the exit code. */
const KILLED = 137

const explain = (cause: unknown, folder: string): never => {
  if (codeOf(cause) === "E2BIG")
    throw new Refusal("cmd", "cmd or env is longer than the box allows. Put it in a file, sync that, and run the file.")
  throw new Error(`/bin/sh could not be started in ${folder}: ${messageOf(cause)}`)
}

export const exec = async ({ root, channel, pace }: Agent, request: Message<typeof Exec>): Promise<void> => {
  const cwd = workingFolder(root, request)
  const folder = under(root, cwd)
  const dest = destAround(root, cwd)
  const changedBy = watchBursts(root, dest?.folder ?? cwd)
  const startedAt = performance.now()
  const shell = await startShell(request.cmd, root, folder, Object.fromEntries(request.env)).catch((cause) =>
    explain(cause, folder),
  )

  const over = new AbortController()
  let stopping: Promise<void> | undefined
  const stop = (): void => {
    if (!over.signal.aborted) stopping ??= shell.stop()
  }
  let timedOut = false
  const timer = setTimeout(
    () => {
      timedOut = true
      stop()
    },
    Math.min((request.timeoutSec ?? Number.POSITIVE_INFINITY) * 1000, LONGEST_TIMER_MS),
  )
  // Whether the client says stop or is gone, the command ends.
  channel.receive(over.signal).then(stop, stop)

  pace()
  const send = (head: WireMessage, bytes?: Buffer): Promise<unknown> => channel.send(head, bytes).catch(stop)
  void send({ type: "started", cwd, dest })
  const [code] = await Promise.all(
    (["stdout", "stderr"] as const).map((stream) =>
      shell[stream].relay((bytes) => send({ type: "output", stream }, bytes)),
    ),
  )
  clearTimeout(timer)
  over.abort()
  await stopping
  shell.release()
  // A command that was stopped because the agent is leaving has no exit code of its own to report.
  channel.ended.throwIfAborted()
  const durationMs = Math.round(performance.now() - startedAt)
  await channel.send({
    type: "exited",
    exitCode: timedOut ? TIMED_OUT : (code ?? KILLED),
    timedOut,
    durationMs,
    changedBy: changedBy(),
  })
}
