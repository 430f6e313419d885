import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { MB } from "../../src/domain/limits.ts"
import { checkBox } from "../../src/front/operations/boxes.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { packetReader } from "../../src/wire/packets.ts"
import { client, named } from "../support/client.ts"
import { makeCutter } from "../support/cutter.ts"
import { read, scratch, write } from "../support/disk.ts"
import { noise } from "./noise.ts"

const OLD = { file0: "old", file1: "old too" }
const NEW = noise(4, 0.75 * MB)

/** Where each packet ends in all that a client sent, which begins with one line for the shell. Each holds one frame. */
const frameEndsIn = (sent: Buffer) => {
  const ends: number[] = []
  const read = packetReader(
    () => {},
    (_, content) => ends.push(content.byteOffset - sent.byteOffset + content.length),
  )
  read(sent.subarray(sent.indexOf("\n") + 1))
  return ends
}

test("a transport that loses the end of an upload and exits with 0 gets one retry, and dest stays old", async () => {
  const [root, cutter, localPath] = [scratch(), makeCutter(), write(scratch(), NEW)]
  const id = await named({ root, command: cutter.argv })
  const syncTo = (dest: string) => sync({ id, localPath, dest })
  await client().run(checkBox({ id }))
  write(`${root}/whole`, OLD)
  await client().run(syncTo("whole"))
  const sent = cutter.passed()
  const ends = frameEndsIn(sent)
  const afterFile = sent.indexOf(NEW.file0.subarray(-16)) + 16
  const afterFrame = ends.find((end) => end > afterFile) as number
  expect(afterFrame).toBeLessThan(sent.length - MB / 2)

  // A stop after a whole frame looks like a clean end to the box. The names are as long as `whole`, so offsets hold.
  for (const [dest, limit] of Object.entries({ kbyte: sent.length - 1024, files: afterFile, frame: afterFrame })) {
    write(`${root}/${dest}`, OLD)
    const runs = cutter.runs()
    cutter.cutAfter(limit, 100_000)
    expect(await client().fail(syncTo(dest))).toMatchObject({
      _tag: "NotSyncedError",
      message: expect.stringMatching(/NOT SYNCED.*after one retry.*exited with code 0/s),
    })
    expect([cutter.runs() - runs, read(`${root}/${dest}`)]).toEqual([2, OLD])
  }
  await client().run(syncTo("kbyte"))
  for (const [name, bytes] of Object.entries(NEW))
    expect(readFileSync(`${root}/kbyte/${name}`).equals(bytes)).toBe(true)
})
