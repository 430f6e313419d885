import { type MessageSchema, parse, type Received, typeOf } from "../../wire/fields.ts"
import type { Agent } from "../context.ts"
import type { Lock } from "./lock.ts"

/** The client's next message but for beats. Each frame keeps the lock alive, so a client that vanishes loses it. */
export const listen = async <const S extends ReadonlyArray<MessageSchema>>(
  { channel, beat }: Agent,
  lock: Lock,
  ...expected: S
): Promise<Received<S[number]>> => {
  for (;;) {
    const frame = await channel.receive()
    // A sync that took the lock over may be using the same `Dest`, in this agent.
    lock.assertHeld()
    lock.touch()
    if (typeOf(frame) === "data" && frame.body.length > 16 * 1024) beat()
    if (typeOf(frame) !== "beat") return parse(frame, ...expected)
  }
}
