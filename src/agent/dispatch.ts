import { messageOf } from "../domain/text.ts"
import { WireError } from "../domain/wire-error.ts"
import { Check, Ping } from "../wire/check-messages.ts"
import { Exec, FindBaseline } from "../wire/exec-messages.ts"
import { type MessageSchema, parse, type Received, typeOf } from "../wire/fields.ts"
import type { Frame } from "../wire/frames.ts"
import { Fetch, List } from "../wire/pull-messages.ts"
import { Open } from "../wire/sync-messages.ts"
import { answerCheck, answerPing } from "./check.ts"
import { type Agent, Refusal } from "./context.ts"
import { exec } from "./exec/exec.ts"
import { findBaseline } from "./exec/places.ts"
import { fetch, list } from "./pull.ts"
import { sync } from "./sync/sync.ts"

type Operation = readonly [type: string, run: (agent: Agent, first: Frame) => Promise<void>]

/** An operation starts with one message, and has the channel to itself until it returns. */
export const operation = <S extends MessageSchema>(
  first: S,
  run: (agent: Agent, request: Received<S>) => Promise<void>,
): Operation => [first.entries.type.literal, (agent, frame) => run(agent, parse(frame, first))]

const OPERATIONS: ReadonlyMap<unknown, Operation[1]> = new Map([
  operation(Open, sync),
  operation(Check, answerCheck),
  operation(Ping, answerPing),
  operation(Exec, exec),
  operation(FindBaseline, findBaseline),
  operation(List, list),
  operation(Fetch, fetch),
])

/** Serves operations until the client leaves. After one has failed, the client is told why and is not heard again. */
export const serveClient = async (agent: Agent): Promise<void> => {
  try {
    for (;;) {
      const frame = await agent.channel.receive()
      // A sync's last beat may come after its end.
      if (typeOf(frame) === "beat") continue
      const run = OPERATIONS.get(typeOf(frame))
      if (run === undefined) throw new Error(`The box's boxsync does not know the request ${String(typeOf(frame))}.`)
      await run(agent, frame)
    }
  } catch (cause) {
    if (cause instanceof WireError && cause.reason === "cut") return
    const message = messageOf(cause)
    const last =
      cause instanceof Refusal ? { type: "refused", field: cause.field, message } : { type: "failed", message }
    try {
      await agent.channel.send(last)
      // Leaving now would cut off a client that is still sending, before it has read why.
      for (;;) await agent.channel.receive()
    } catch {}
  }
}
