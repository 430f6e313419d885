// What set-up needs of its client while it works: patience, and to run a line as it runs any command.
import { rmdirSync } from "node:fs"
import { quietly, randomId } from "../../fs/disk.ts"
import { type Message, parse } from "../../wire/fields.ts"
import { Answered, type StepDue } from "../../wire/prepare-messages.ts"
import type { Agent } from "../context.ts"
import { Lock } from "../sync/lock.ts"

export const BEAT_MS = 500

/** Does some work under the lock of a folder. If that takes a wait, the client hears that it is for `cmd`. */
export const holding = async <A>(
  { channel }: Agent,
  cmd: string,
  folder: string,
  use: () => Promise<A>,
): Promise<A> => {
  const lock = new Lock(folder, randomId())
  let hasTold = false
  await lock.take(channel.ended, () => {
    if (!hasTold) channel.send({ type: "stepBusy", cmd, doing: "waiting" }).catch(() => {})
    hasTold = true
  })
  const timer = setInterval(lock.touch, BEAT_MS)
  try {
    return await use()
  } finally {
    clearInterval(timer)
    lock.release()
    // This fails, as it should, if the next holder has come.
    for (const empty of [`${folder}/lock`, folder]) quietly(() => rmdirSync(empty))
  }
}

/** Tells whether the line succeeded. */
export const runByClient = async ({ channel }: Agent, due: Omit<Message<typeof StepDue>, "type">): Promise<boolean> => {
  await channel.send({ type: "stepDue", ...due })
  return parse(await channel.receive(), Answered).ok
}
