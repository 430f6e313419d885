import { mkdirSync, readdirSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs"
import { setTimeout } from "node:timers/promises"
import { codeOf } from "../../domain/text.ts"
import { ifPresent, lstatIfPresent, randomId, removeAll } from "../../fs/disk.ts"
import { isAlive, ownProcess } from "../../fs/processes.ts"
import { type MessageSchema, parse, type Received, typeOf } from "../../wire/fields.ts"
import type { Agent } from "../context.ts"
import { atMostEvery } from "../timer.ts"

// The lock is a folder that holds one empty file, named for its holder. A folder can be renamed onto an empty one but
// not onto a full one, so taking it is atomic. So is breaking it, which removes that one holder's file.
const POLL_MS = 15
const TOUCH_MS = 1000
/** A holder that gives no sign of life for this long is dead, or has lost its client. */
const SILENCE_MS = 30_000
/** An earlier attempt of the same sync gets this long to notice that it is over. */
const OWN_SILENCE_MS = 2500

export class Lock {
  readonly token: string = randomId()
  private readonly name: string

  constructor(
    private readonly stateFolder: string,
    private readonly syncId: string,
  ) {
    this.name = [this.token, syncId, ownProcess()].join("_")
  }

  /** Waits for its turn. */
  async take(signal: AbortSignal, onWait: () => void): Promise<void> {
    let seen = { sign: "", at: 0 }
    while (!this.tryToTake()) {
      for (const holder of ifPresent(() => readdirSync(`${this.stateFolder}/lock`)) ?? []) {
        const file = `${this.stateFolder}/lock/${holder}`
        // Only a change of the time counts, never the time itself, since the holder may have another clock.
        const sign = `${holder} ${lstatIfPresent(file)?.mtimeMs}`
        if (sign !== seen.sign) seen = { sign, at: performance.now() }
        const [, syncId, process] = holder.split("_")
        const patience = syncId === this.syncId ? OWN_SILENCE_MS : SILENCE_MS
        if (process === undefined || isAlive(process) === false || performance.now() - seen.at > patience)
          removeAll(file)
      }
      onWait()
      await setTimeout(POLL_MS)
      signal.throwIfAborted()
    }
  }

  /** Gives a sign of life. It may be called as often as is handy. */
  readonly touch: () => void = atMostEvery(TOUCH_MS, () => {
    ifPresent(() => utimesSync(this.file, new Date(), new Date()))
  })

  assertHeld(): void {
    if (lstatIfPresent(this.file) === undefined)
      throw new Error("Another sync took over dest while this one was silent, or the box's state was deleted.")
  }

  release(): void {
    rmSync(this.file, { force: true })
  }

  private get file(): string {
    return `${this.stateFolder}/lock/${this.name}`
  }

  private tryToTake(): boolean {
    const draft = `${this.stateFolder}/lock.${this.token}.tmp`
    try {
      mkdirSync(draft, { recursive: true })
      writeFileSync(`${draft}/${this.name}`, "")
      renameSync(draft, `${this.stateFolder}/lock`)
      // The holder's sweep may have emptied the draft just before the rename.
      return lstatIfPresent(this.file) !== undefined
    } catch (cause) {
      if (!["ENOTEMPTY", "EEXIST", "ENOENT"].includes(codeOf(cause) ?? "")) throw cause
      removeAll(draft)
      return false
    }
  }
}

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
