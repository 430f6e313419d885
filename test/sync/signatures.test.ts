import { randomBytes } from "node:crypto"
import * as fs from "node:fs"
import { expect, it } from "vitest"
import { Signatures } from "../../src/agent/sync/signatures.ts"
import { MB } from "../../src/domain/limits.ts"
import { Slices } from "../../src/domain/slices.ts"
import { scratch, write } from "../support/disk.ts"
import { project } from "./support.ts"

/** Only a signature that is worked out on demand asks these slices for the time. */
const onDemand = () => {
  const slices = Object.assign(new Slices(), { isUsed: false })
  slices.isOver = () => {
    slices.isUsed = true
    return false
  }
  return slices
}

it("gives a signature that was made ahead once, and never that of a file that has changed since", async () => {
  const folder = write(scratch(), { same: randomBytes(9000), edited: randomBytes(9000), last: randomBytes(9000) })
  const signatures = new Signatures()
  const isMadeAhead = async (name: string) => {
    const slices = onDemand()
    const signature = await signatures.take(`${folder}/${name}`, slices)
    expect(signature).toEqual(await new Signatures().take(`${folder}/${name}`, new Slices()))
    return !slices.isUsed
  }
  signatures.signAhead(["same", "gone", "edited", "last"].map((name) => `${folder}/${name}`))
  expect(await isMadeAhead("last")).toBe(true)
  fs.appendFileSync(`${folder}/edited`, "more")
  expect([await isMadeAhead("same"), await isMadeAhead("same"), await isMadeAhead("edited")]).toEqual([
    true,
    false,
    false,
  ])
  expect(await signatures.take(`${folder}/gone`, new Slices())).toBeUndefined()
})

it("signs no more than 128 MB ahead", async () => {
  const folder = write(scratch(), { huge: "", small: randomBytes(9000) })
  fs.truncateSync(`${folder}/huge`, 129 * MB)
  const [signatures, slices] = [new Signatures(), onDemand()]
  signatures.signAhead([`${folder}/huge`, `${folder}/small`])
  await signatures.take(`${folder}/small`, slices)
  expect(slices.isUsed).toBe(true)
})

it("sends edit after edit of a large file as a delta, also when the box has edited it in between", async () => {
  let content = randomBytes(9 * MB)
  const { local, dest, sync } = project({}, { isLongLived: true })
  write(local, { large: content })
  await sync()
  for (const isEditedOnBox of [false, false, true]) {
    if (isEditedOnBox) write(dest, { large: content.subarray(777) })
    content = Buffer.concat([content.subarray(0, 5 * MB), randomBytes(1000), content.subarray(5 * MB)])
    write(local, { large: content })
    expect((await sync()).uploadedBytes).toBeLessThan(30_000)
    expect(fs.readFileSync(`${dest}/large`).equals(content)).toBe(true)
  }
})
