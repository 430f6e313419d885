import { describe, expect, test } from "vitest"
import { checkBox } from "../../src/front/operations/boxes.ts"
import { client, named } from "../support/client.ts"
import { makeCutter } from "../support/cutter.ts"
import { scratch } from "../support/disk.ts"
import { lacks } from "../support/needs.ts"
import { contract, oddFolder } from "./contract.ts"

const node = process.env.TEST_NODE_18

describe.skipIf(lacks("TEST_NODE_18", node !== undefined))(`a box on Node 18, from ${process.version}`, () => {
  test("runs on the Node that its entry names", async () => {
    const id = await named({ root: scratch(), command: ["env"], node })
    expect((await client().run(checkBox({ id }))).node).toMatch(/^v18\./)
  })

  contract(async () => {
    const [folder, { argv, cutAfter }] = [oddFolder(), makeCutter()]
    return { id: await named({ root: folder, command: argv, node }), folder, cutAfter }
  })
})
