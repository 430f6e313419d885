import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as TestClock from "effect/TestClock"
import * as TestContext from "effect/TestContext"
import { describe, expect, test } from "vitest"
import { shellLine } from "../../src/domain/text.ts"
import { checkBox } from "../../src/front/operations/boxes.ts"
import { exec } from "../../src/front/operations/exec.ts"
import { bubblewrap } from "../support/bubblewrap.ts"
import { client, named } from "../support/client.ts"
import { makeCutter } from "../support/cutter.ts"
import { scratch, write } from "../support/disk.ts"
import { lacksProgram } from "../support/needs.ts"
import { eventually } from "../support/processes.ts"

const check = (id: string) => client().run(checkBox({ id }))
const versionsIn = (root: string) => fs.readdirSync(`${root}/.boxsync/agent`)
const script = (text: string) => ({ text: `#!/bin/sh\n${text}\n`, mode: 0o755 })

const countedBox = async () => {
  const [root, cutter] = [scratch(), makeCutter()]
  const id = await named({ root, command: cutter.argv })
  /** Connects anew, and tells whether the agent had to be sent. */
  const installs = async () => (await check(id)).ok && cutter.passed().length > 1000
  return { root, cutter, id, installs }
}

describe("the agent's install", () => {
  test("happens once, on the first connection", async () => {
    const { installs, cutter } = await countedBox()
    expect([await installs(), await installs(), cutter.runs()]).toEqual([true, false, 2])
  })

  test("is repaired when any of its files is damaged or lost", async () => {
    const { root, installs } = await countedBox()
    await installs()
    const folder = `${root}/.boxsync/agent/${versionsIn(root)[0]}`
    const damages: Array<[string, (text: string) => string]> = [
      ["agent.cjs", (text) => text.replace("cannot be created", "cannot be cheated")],
      ["boot.cjs", (text) => text.slice(0, 500)],
      ["start", (text) => `'${text.slice(0, 50)}`],
      ["nodes", () => ""],
    ]
    for (const [name, damage] of damages) {
      const whole = fs.readFileSync(`${folder}/${name}`, "utf8")
      write(folder, { [name]: damage(whole) })
      expect(await installs(), name).toBe(true)
      expect(fs.readFileSync(`${folder}/${name}`, "utf8")).toBe(whole)
    }
    fs.rmSync(`${folder}/boot.cjs`)
    expect([await installs(), await installs()]).toEqual([true, false])
  })

  test("keeps the agent's compiled code, and makes it anew when it is damaged", async () => {
    const { root, installs } = await countedBox()
    await installs()
    await installs()
    const folder = `${root}/.boxsync/agent/${versionsIn(root)[0]}/code-v1`
    const [name] = fs.readdirSync(folder)
    const damaged = fs.readFileSync(`${folder}/${name}`).fill(7, 2000, 4000)
    fs.writeFileSync(`${folder}/${name}`, damaged)
    expect(await installs()).toBe(false)
    expect(fs.readFileSync(`${folder}/${name}`).equals(damaged)).toBe(false)
  })

  test("counts as a cut connection when it is cut short, and is done again", async () => {
    const { id, cutter, installs } = await countedBox()
    cutter.cutAfter(8000)
    expect(await client().fail(checkBox({ id }))).toMatchObject({ reason: "cut" })
    expect(await installs()).toBe(true)
  })

  test("is safe for several clients at once, also of different versions", async () => {
    const root = scratch()
    // The choice of Node is part of what is installed, so these two are different versions.
    const ids = [await named({ root, command: ["env"] }), await named({ root, command: ["env"], node: "node" })]
    const results = await Promise.all([...ids, ...ids, ...ids].map(check))
    expect(results.map(({ ok }) => ok)).toEqual(Array(6).fill(true))
    expect(versionsIn(root)).toHaveLength(2)
    for (const version of versionsIn(root))
      expect(fs.readdirSync(`${root}/.boxsync/agent/${version}`).filter((name) => name.endsWith(".tmp"))).toEqual([])
  })

  test("clears away the oldest versions", async () => {
    const { root, installs } = await countedBox()
    for (const age of [1, 2, 3, 4, 5]) {
      write(root, { [`.boxsync/agent/old${age}/start`]: "" })
      fs.utimesSync(`${root}/.boxsync/agent/old${age}`, 1000 - age, 1000 - age)
    }
    await installs()
    expect(versionsIn(root).filter((name) => name.startsWith("old"))).toEqual(["old1", "old2", "old3"])
  })

  test.skipIf(lacksProgram("bwrap"))("needs no writable home folder", async () => {
    const work = scratch()
    const id = await named({ root: "/work", command: bubblewrap(work) })
    const { stderr } = await client().run(exec({ id, cmd: "touch ~/file" }))
    expect(stderr).toContain("Read-only file system")
    expect(versionsIn(work)).toHaveLength(1)
  })

  test.for(["dash", "bash"])("works when sh is %s", async (shell, { skip }) => {
    skip(lacksProgram(shell))
    const id = await named({ root: scratch(), command: ["sh", "-c", `exec ${shell}`] })
    expect([(await check(id)).ok, (await check(id)).ok]).toEqual([true, true])
  })
})

describe("finding Node", () => {
  /** A Node that tells commands which one it is. */
  const nodeCalled = (name: string) => script(`WHICH=${name} exec ${shellLine([process.execPath])} "$@"`)

  /** A box whose PATH leads to a Node that is too old. */
  const boxWith = async (files) => {
    const home = write(`${scratch()}/my home`, { "bin/node": script("echo v12.22.12"), ...files })
    const id = await named({
      root: "~/box",
      command: ["env", "-i", `HOME=${home}`, `PATH=${home}/bin:/usr/bin:/bin`],
    })
    const ask = async (cmd = "echo $WHICH") => (await client().run(exec({ id, cmd }))).stdout.trim()
    return { home, ask }
  }

  test.for([
    ["nvm", ".nvm/versions/node/v20.1.0/bin/node"],
    ["fnm", ".local/share/fnm/node-versions/v20.1.0/installation/bin/node"],
    ["volta", ".volta/tools/image/node/20.1.0/bin/node"],
    ["mise", ".local/share/mise/installs/node/20.1.0/bin/node"],
    ["asdf", ".asdf/installs/nodejs/20.1.0/bin/node"],
  ])("finds the one that %s hides", async ([manager, path]) => {
    const { ask } = await boxWith({ [path]: nodeCalled(manager) })
    expect(await ask()).toBe(manager)
  })

  test("puts a Node that is a link on the PATH with the tools beside it", async () => {
    const bin = ".nvm/versions/node/v20.1.0/bin"
    const { home, ask } = await boxWith({
      [`${bin}/node`]: { link: process.execPath },
      [`${bin}/tool`]: script("echo found"),
    })
    // The first connection installs the agent, and the second starts what was installed.
    expect([await ask("tool"), await ask("command -v node")]).toEqual(["found", `${home}/${bin}/node`])
  })

  test("takes a Node whose wrapper passes flags of its own", async () => {
    const wrapper = script(`WHICH=wrapped exec ${shellLine([process.execPath])} --no-warnings "$@"`)
    const { ask } = await boxWith({ "bin/node": wrapper })
    expect(await ask()).toBe("wrapped")
  })

  test("follows nvm's default, also when it changes", async () => {
    const { home, ask } = await boxWith({
      ".nvm/versions/node/v20.1.0/bin/node": nodeCalled("twenty"),
      ".nvm/versions/node/v22.3.0/bin/node": nodeCalled("twenty-two"),
      ".nvm/alias/default": "lts/*\n",
      ".nvm/alias/lts/*": "lts/iron\n",
      ".nvm/alias/lts/iron": "v20.1.0\n",
    })
    expect(await ask()).toBe("twenty")
    write(home, { ".nvm/alias/default": "22\n" })
    expect(await ask()).toBe("twenty-two")
  })
})

test("a box that greets and then hangs fails by itself, showing the greeting", async () => {
  const folder = scratch()
  const command = ["sh", "-c", `echo Press any key; sleep 0.2; touch ${folder}/greeted; cat >/dev/null`]
  const id = await named({ root: folder, command })
  const error = await client().fail(
    Effect.gen(function* () {
      const fiber = yield* Effect.fork(checkBox({ id }))
      yield* Effect.promise(() => eventually(() => fs.statSync(`${folder}/greeted`)))
      yield* TestClock.adjust("60 seconds")
      return yield* Fiber.join(fiber)
    }).pipe(Effect.provide(TestContext.TestContext)),
  )
  expect(error).toMatchObject({
    reason: "unreachable",
    message: expect.stringMatching(/within 60 s:\n {2}Press any key/),
  })
})
