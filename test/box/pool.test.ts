import { existsSync, readFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import { expect, onTestFinished, test, vi } from "vitest"
import { Box } from "../../src/box/service.ts"
import { exec } from "../../src/front/operations/operations.ts"
import { client } from "../support/client.ts"
import { scratch } from "../support/disk.ts"
import { childrenOf, eventually, isRunning } from "../support/processes.ts"

const connect = (id: string, purpose: "sync" | "exec" = "exec") =>
  Effect.flatMap(Box, (boxes) => Effect.flatMap(boxes.resolve(id), (box) => boxes.connect(box, purpose)))

const agentsOf = (root: string) =>
  childrenOf(process.pid).filter(
    (pid) => existsSync(`/proc/${pid}`) && readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(root),
  )

const linuxTest = test.skipIf(process.platform !== "linux")

test("a connection that ended well serves the next call of its purpose", async () => {
  const { run } = client()
  const id = `dir:${scratch()}`
  const first = await run(Effect.scoped(connect(id)))
  expect(await run(Effect.scoped(connect(id, "sync")))).not.toBe(first)
  expect(await run(Effect.scoped(connect(id)))).toBe(first)
  const [one, other] = await run(Effect.scoped(Effect.zip(connect(id), connect(id))))
  expect([one === first, other === first]).toEqual([true, false])
})

linuxTest("a failure or an interrupt ends the agent", async () => {
  const { run } = client()
  const root = scratch()
  for (const ending of [Effect.fail("failed"), Effect.interrupt]) {
    const started = Effect.tap(connect(`dir:${root}`), () => expect(agentsOf(root)).toHaveLength(1))
    const exit = await run(Effect.exit(Effect.scoped(Effect.andThen(started, ending))))
    expect(exit.cause._tag).not.toBe("Die")
    await eventually(() => expect(agentsOf(root)).toEqual([]))
  }
})

linuxTest("few agents stay idle, and none outlives the layer", async () => {
  const { run, close } = client()
  const root = scratch()
  await run(Effect.scoped(Effect.replicateEffect(connect(`dir:${root}`), 5)))
  await eventually(() => expect(agentsOf(root)).toHaveLength(3))
  await close()
  await eventually(() => expect(agentsOf(root)).toEqual([]))
})

linuxTest("an agent that died while idle is replaced without an error", async () => {
  const { run } = client()
  const root = scratch()
  const link = await run(Effect.scoped(connect(`dir:${root}`)))
  process.kill(agentsOf(root)[0], "SIGKILL")
  await eventually(() => expect(link.channel.ended.aborted).toBe(true))
  expect(await run(exec({ id: `dir:${root}`, cmd: "echo hello" }))).toMatchObject({ stdout: "hello\n" })
})

linuxTest.for(["SIGTERM", "SIGHUP"])(
  "an agent that gets %s ends its command, and the call says it was cut",
  async (signal) => {
    const root = scratch()
    const failing = client().fail(exec({ id: `dir:${root}`, cmd: "echo $$ > p; mv p pid; sleep 60" }))
    const command = await eventually(() => Number(readFileSync(`${root}/pid`, "utf8")))
    process.kill(agentsOf(root)[0], signal)
    expect(await failing).toMatchObject({ _tag: "BoxError", reason: "cut" })
    await eventually(() => expect(isRunning(command)).toBe(false))
  },
)

test("an idle connection does not keep the process alive", async () => {
  const { run } = client()
  const holders = () => process.getActiveResourcesInfo().filter((kind) => /Pipe|Process/.test(kind)).length
  const id = `dir:${scratch()}`
  await run(Effect.scoped(connect(id)))
  const idle = holders()
  expect(await run(Effect.scoped(Effect.map(connect(id), holders)))).toBeGreaterThan(idle)
  expect(holders()).toBe(idle)
})

linuxTest("a local agent starts without the extra certificates, and its commands still get them", async () => {
  const root = scratch()
  vi.stubEnv("NODE_EXTRA_CA_CERTS", "/some/certs.pem")
  onTestFinished(() => void vi.unstubAllEnvs())
  const { stdout } = await client().run(exec({ id: `dir:${root}`, cmd: "env | grep -e NODE_EXTRA -e BOXSYNC_HELD" }))
  expect(stdout).toBe("NODE_EXTRA_CA_CERTS=/some/certs.pem\n")
  expect(readFileSync(`/proc/${agentsOf(root)[0]}/environ`, "utf8")).not.toContain("NODE_EXTRA_CA_CERTS")
})
