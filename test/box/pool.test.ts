import { existsSync, readFileSync, rmSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Scope from "effect/Scope"
import { onTestFinished, test, vi } from "vitest"

import { makePool } from "../../src/box/pool.ts"
import { asCall } from "../../src/front/operations/call.ts"
import { exec } from "../../src/front/operations/exec.ts"
import { Ping } from "../../src/wire/check-messages.ts"
import { client } from "../support/client.ts"
import { scratch, write } from "../support/disk.ts"
import { childrenOf, eventually, isRunning } from "../support/processes.ts"

const pooled = Effect.map(makePool, (pool) => (root: string) => pool({ kind: "dir", root }))

const call = (work) => asCall()(Effect.scoped(work))

const soon = (assertion: () => void) => Effect.promise(() => eventually(assertion))

const ping = ({ openStream }) =>
  Effect.flatMap(openStream, (link) => Effect.andThen(link.send({ type: "ping" }), link.receive(Ping)))

const agentsOf = (root: string) =>
  childrenOf(process.pid).filter(
    (pid) => existsSync(`/proc/${pid}`) && readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(root),
  )

const linuxTest = test.skipIf(process.platform !== "linux")
const linuxEffect = it.scopedLive.skipIf(process.platform !== "linux")

linuxEffect("calls that come together, fail or are interrupted share one agent, which ends with the pool", () =>
  Effect.gen(function* () {
    const life = yield* Scope.fork(yield* Effect.scope, ExecutionStrategy.sequential)
    const root = scratch()
    const pinging = Effect.flatMap((yield* Scope.extend(pooled, life))(root), ping)
    yield* call(Effect.replicateEffect(pinging, 5, { concurrency: "unbounded" }))
    const agents = agentsOf(root)
    expect(agents).toHaveLength(1)
    for (const ending of [Effect.fail("failed"), Effect.interrupt])
      yield* Effect.exit(call(Effect.andThen(pinging, ending)))
    yield* call(pinging)
    expect(agentsOf(root)).toEqual(agents)
    yield* Scope.close(life, Exit.void)
    yield* soon(() => expect(agentsOf(root)).toEqual([]))
  }),
)

it.scopedLive("cancelling the call that began a connection does not fail one that waits for it", () =>
  Effect.gen(function* () {
    const connecting = (yield* pooled)(scratch())
    const first = yield* Effect.fork(call(connecting))
    const second = yield* Effect.fork(call(Effect.flatMap(connecting, ping)))
    yield* Effect.sleep(1)
    yield* Fiber.interrupt(first)
    expect((yield* Fiber.join(second)).type).toBe("ping")
  }),
)

it.scopedLive("a start that failed is tried anew by the next call", () =>
  Effect.gen(function* () {
    const file = `${write(scratch(), { file: "" })}/file`
    const connecting = (yield* pooled)(`${file}/root`)
    expect((yield* Effect.flip(call(connecting))).message).toContain("cannot be created")
    rmSync(file)
    yield* call(Effect.flatMap(connecting, ping))
  }),
)

test("a caller with another environment does not get the first one's agent", async () => {
  const { run } = client()
  const id = `dir:${scratch()}`
  onTestFinished(() => void vi.unstubAllEnvs())
  for (const colour of ["red", "blue"]) {
    vi.stubEnv("COLOUR", colour)
    expect(await run(exec({ id, cmd: "printf $COLOUR" }))).toMatchObject({ stdout: colour })
  }
})

linuxEffect("an agent that died while idle is replaced without an error", () =>
  Effect.gen(function* () {
    const root = scratch()
    const connecting = (yield* pooled)(root)
    const { ended } = yield* call(connecting)
    process.kill(agentsOf(root)[0], "SIGKILL")
    yield* soon(() => expect(ended.aborted).toBe(true))
    yield* call(Effect.flatMap(connecting, ping))
  }),
)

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

it.scopedLive("an idle connection does not keep the process alive", () =>
  Effect.gen(function* () {
    const connecting = (yield* pooled)(scratch())
    const holders = () => process.getActiveResourcesInfo().filter((kind) => /Pipe|Process/.test(kind)).length
    yield* call(connecting)
    const idle = holders()
    expect(yield* call(Effect.map(connecting, holders))).toBeGreaterThan(idle)
    expect(holders()).toBe(idle)
  }),
)

linuxTest("a local agent starts without the extra certificates, and its commands still get them", async () => {
  const root = scratch()
  vi.stubEnv("NODE_EXTRA_CA_CERTS", "/some/certs.pem")
  onTestFinished(() => void vi.unstubAllEnvs())
  const { stdout } = await client().run(exec({ id: `dir:${root}`, cmd: "env | grep -e NODE_EXTRA -e BOXSYNC_HELD" }))
  expect(stdout).toBe("NODE_EXTRA_CA_CERTS=/some/certs.pem\n")
  expect(readFileSync(`/proc/${agentsOf(root)[0]}/environ`, "utf8")).not.toContain("NODE_EXTRA_CA_CERTS")
})
