import { existsSync, readFileSync, rmSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Scope from "effect/Scope"
import { expect, onTestFinished, test, vi } from "vitest"

import { makePool } from "../../src/box/pool.ts"
import { asCall } from "../../src/front/operations/call.ts"
import { exec } from "../../src/front/operations/exec.ts"
import { Ping } from "../../src/wire/check-messages.ts"
import { client } from "../support/client.ts"
import { scratch, write } from "../support/disk.ts"
import { childrenOf, eventually, isRunning } from "../support/processes.ts"

const pooled = () => {
  const scope = Effect.runSync(Scope.make())
  const close = () => Effect.runPromise(Scope.close(scope, Exit.void))
  onTestFinished(close)
  const pool = Effect.runSync(Scope.extend(makePool, scope))
  const run = (work) => Effect.runPromise(asCall()(Effect.scoped(work)))
  return { close, run, connect: (root: string) => pool({ kind: "dir", root }) }
}

const ping = ({ openStream }) =>
  Effect.flatMap(openStream, (link) => Effect.andThen(link.send({ type: "ping" }), link.receive(Ping)))

const agentsOf = (root: string) =>
  childrenOf(process.pid).filter(
    (pid) => existsSync(`/proc/${pid}`) && readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(root),
  )

const linuxTest = test.skipIf(process.platform !== "linux")

linuxTest("calls that come together, fail or are interrupted share one agent, which ends with the pool", async () => {
  const { run, connect, close } = pooled()
  const root = scratch()
  await run(Effect.replicateEffect(Effect.flatMap(connect(root), ping), 5, { concurrency: "unbounded" }))
  const agents = agentsOf(root)
  expect(agents).toHaveLength(1)
  for (const ending of [Effect.fail("failed"), Effect.interrupt])
    await run(Effect.exit(Effect.scoped(Effect.andThen(Effect.flatMap(connect(root), ping), ending))))
  await run(Effect.flatMap(connect(root), ping))
  expect(agentsOf(root)).toEqual(agents)
  await close()
  await eventually(() => expect(agentsOf(root)).toEqual([]))
})

test("cancelling the call that began a connection does not fail one that waits for it", async () => {
  const { run, connect } = pooled()
  const root = scratch()
  const reply = await run(
    Effect.gen(function* () {
      const first = yield* Effect.fork(Effect.scoped(connect(root)))
      const second = yield* Effect.fork(Effect.scoped(Effect.flatMap(connect(root), ping)))
      yield* Effect.sleep(1)
      yield* Fiber.interrupt(first)
      return yield* Fiber.join(second)
    }),
  )
  expect(reply.type).toBe("ping")
})

test("a start that failed is tried anew by the next call", async () => {
  const { run, connect } = pooled()
  const file = `${write(scratch(), { file: "" })}/file`
  await expect(run(connect(`${file}/root`))).rejects.toThrow("cannot be created")
  rmSync(file)
  await run(Effect.flatMap(connect(`${file}/root`), ping))
})

test("a caller with another environment does not get the first one's agent", async () => {
  const { run } = client()
  const id = `dir:${scratch()}`
  onTestFinished(() => void vi.unstubAllEnvs())
  for (const colour of ["red", "blue"]) {
    vi.stubEnv("COLOUR", colour)
    expect(await run(exec({ id, cmd: "printf $COLOUR" }))).toMatchObject({ stdout: colour })
  }
})

linuxTest("an agent that died while idle is replaced without an error", async () => {
  const { run, connect } = pooled()
  const root = scratch()
  const { ended } = await run(connect(root))
  process.kill(agentsOf(root)[0], "SIGKILL")
  await eventually(() => expect(ended.aborted).toBe(true))
  await run(Effect.flatMap(connect(root), ping))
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
  const { run, connect } = pooled()
  const holders = () => process.getActiveResourcesInfo().filter((kind) => /Pipe|Process/.test(kind)).length
  const root = scratch()
  await run(connect(root))
  const idle = holders()
  expect(await run(Effect.map(connect(root), holders))).toBeGreaterThan(idle)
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
