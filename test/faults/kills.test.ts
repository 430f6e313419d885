import * as fs from "node:fs"
import { fileURLToPath } from "node:url"
import { describe, expect, it } from "vitest"
import { boxsync } from "../support/cli.ts"
import { named } from "../support/client.ts"
import { dice, seedsFor } from "../support/dice.ts"
import { readCheckout, scratch, write } from "../support/disk.ts"
import { lacksNodeless, nodeless } from "../support/nodeless.ts"
import { eventually, isRunning } from "../support/processes.ts"
import { project } from "../sync/support.ts"
import { litterIn } from "./litter.ts"

const KILLER = fileURLToPath(new URL("killer.mjs", import.meta.url))
const MOMENTS = ["hello", "open", "opened", "differences", "apply", "received", "bursting", "finished"]
const PROTECTED = { "node_modules/p/index.js": "installed", "d0/work.log": "hours of work" }

const version = (seed: number) => ({
  ".gitignore": "*.log\n",
  large: `${"x".repeat(300_000)}${seed}`,
  [seed % 2 === 0 ? "kind" : "kind/inner"]: `${seed}`,
  ...Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`d${n % 10}/f${n + (seed % 3) * 20}`, `${seed} ${n}`])),
})

// In new process ids each time, no agent could see that the one before it is dead, and would wait out its lock.
const sandboxed = (root: string) => nodeless(root, "--die-with-parent").filter((word) => word !== "--unshare-pid")

const survivesKills = async (hasNode: boolean) => {
  const { local, root, dest, sync, onBox } = project()
  const folder = write(scratch(), { plans: "[]", kills: "" })
  const command = [process.execPath, KILLER, folder, ...(hasNode ? [] : sandboxed(root))]
  const id = await named({ root: hasNode ? root : "/work", command })
  const syncByCommand = () => boxsync(["sync", local, "app", "--box", id, "--prune"])
  write(local, version(-1))
  write(dest, PROTECTED)
  expect((await syncByCommand()).code).toBe(0)

  const seeds = seedsFor("KILLS", 6)
  for (const seed of seeds) {
    const roll = dice(seed)
    const before = onBox()
    for (const name of fs.readdirSync(local)) if (name !== ".git") fs.rmSync(`${local}/${name}`, { recursive: true })
    const next = { ...readCheckout(write(local, version(seed))), ...PROTECTED }
    const message = MOMENTS[seed % MOMENTS.length]
    const victim = ["agent", "client", "both"][seed % 3]
    const plan = { message, victim, delayMs: message === "finished" ? 0 : roll.pick([0, 1 + roll.below(8)]) }
    write(folder, { plans: JSON.stringify(roll.chance(0.7) ? [plan, plan] : [plan]), agents: "" })

    const { code } = await syncByCommand()
    const agents = fs.readFileSync(`${folder}/agents`, "utf8").split("\n").filter(Boolean).map(Number)
    await eventually(() => expect(agents.filter(isRunning)).toEqual([]))
    const [found, story] = [onBox(), `seed ${seed}, ${JSON.stringify(plan)}`]
    if (code === 0) expect(found, story).toEqual(next)
    expect(
      Object.keys(found).filter((path) => ![before[path], next[path]].includes(found[path])),
      story,
    ).toEqual([])
    expect(
      Object.keys(before).filter((path) => path in next && !(path in found)),
      story,
    ).toEqual([])

    write(folder, { plans: "[]" })
    await sync({ id, prune: true })
    expect([onBox(), litterIn(root), litterIn(process.env.BOXSYNC_HOME)], story).toEqual([next, [], []])
  }
  expect(fs.readFileSync(`${folder}/kills`).length).toBeGreaterThanOrEqual(seeds.length)
}

describe("no file is torn or lost, and no litter is left, whichever side is killed when", {
  timeout: 3_000_000,
}, () => {
  it("on a box with Node", () => survivesKills(true))
  it.skipIf(lacksNodeless())("on a box with no Node and no network", () => survivesKills(false))
})
