import { readdirSync, rmSync } from "node:fs"
import { expect, onTestFinished, test, vi } from "vitest"
import { stateFolderOf } from "../../src/agent/status.ts"
import { Lock } from "../../src/agent/sync/lock.ts"
import { Channel } from "../../src/wire/channel.ts"
import { syncTapped } from "../faults/tapped.ts"
import { scratch, write } from "../support/disk.ts"
import { project } from "../sync/support.ts"

/** Waits for the lock on a clock that jumps a second at each look. Gives how many that took, up to 60. */
const secondsToTake = async (waiter: Lock, eachSecond = () => {}) => {
  const giveUp = new AbortController()
  let seconds = 0
  const onWait = () => {
    vi.advanceTimersByTime(1000)
    eachSecond()
    if (++seconds === 60) giveUp.abort()
  }
  await waiter.take(giveUp.signal, onWait).catch(() => {})
  return seconds
}

const held = async () => {
  vi.useFakeTimers({ toFake: ["performance", "Date"] })
  onTestFinished(() => void vi.useRealTimers())
  const folder = scratch()
  const holder = new Lock(folder, "first")
  await secondsToTake(holder)
  return { folder, holder }
}

test.for([
  ["another sync", "second", 32],
  ["its own retry", "first", 4],
] as const)("a silent holder loses the lock to %s, and knows it", async ([, syncId, seconds]) => {
  const { folder, holder } = await held()
  const waiter = new Lock(folder, syncId)
  expect(await secondsToTake(waiter)).toBe(seconds)
  expect(() => holder.assertHeld()).toThrow("took over")
  holder.release()
  waiter.assertHeld()
})

test("a holder that shows life keeps the lock", async () => {
  const { folder, holder } = await held()
  expect(await secondsToTake(new Lock(folder, "second"), holder.touch)).toBe(60)
  holder.assertHeld()
})

test.for([
  ["while it waits for the client", "apply", "received"],
  ["as it completes its stage", "received", "bursting"],
])("a sync that loses its lock %s stops, and dest stays old", async ([, moment, nextStep]) => {
  const { root, local, onBox, sync, request } = project({ a: "old" })
  await sync()
  write(local, { a: "new" })
  const lock = `${stateFolderOf(root, "app")}/lock`
  const sent: string[] = []
  const { send } = Channel.prototype
  const spy = vi.spyOn(Channel.prototype, "send").mockImplementation(function (head, ...rest) {
    sent.push(head.type)
    if (head.type === moment) for (const holder of readdirSync(lock)) rmSync(`${lock}/${holder}`)
    return send.call(this, head, ...rest)
  })
  onTestFinished(() => spy.mockRestore())
  const error = await syncTapped(root, request(), () => undefined)
  expect([error.message, onBox()]).toEqual([expect.stringContaining("took over"), { a: "old" }])
  expect(sent).not.toContain(nextStep)
})
