import * as fs from "node:fs"
import { setTimeout } from "node:timers/promises"
import * as Effect from "effect/Effect"
import { expect, it, vi } from "vitest"
import { syncTrees } from "../../src/ops/sync/sync.ts"
import { client } from "../support/client.ts"
import { dice, seedsFor } from "../support/dice.ts"
import { commit, repo, scratch } from "../support/disk.ts"
import { fileChange, gitChange } from "./changes.ts"
import { filesIn } from "./model.ts"

const STEPS = 40
const START = { "a/a": "1", "a/b/a": "2", "b/a": "3", "b/b/c d": "4", "c d": "5", "package-lock.json": "{}" }

const pathsIn = (folder) => [...filesIn(folder, ".git").keys()]

it.each(seedsFor("WARM", 1))(
  "gives a warm client the result of a cold, full scan, with seed %i",
  { timeout: 300_000 },
  async (seed) => {
    // A look at every file would hide a missed event.
    vi.stubEnv("BOXSYNC_JOURNAL", "1")
    const roll = dice(seed)
    const [local, outside] = [repo(START), scratch()]
    commit(local, { "a/a": "6", "out/a": "7" })
    const fields = {
      exclude: roll.pick([undefined, ["x.log"], ["a/b"]]),
      prune: roll.chance(0.5),
      includeIgnored: false,
    }
    const [warm, cold] = [true, false].map((isLongLived) => {
      const [root, { run }] = [scratch(), client({ isLongLived })]
      const request = { id: `dir:${root}`, localPath: local, dest: "app", ...fields }
      const sync = async () => {
        const outcome = await run(Effect.merge(syncTrees(request, { isTidy: false })))
        // A warm box may know of a file to copy that a cold one would have to read first.
        const result = outcome.result && { ...outcome.result, uploadedBytes: undefined }
        const told = JSON.stringify(result ?? outcome.message)
          .replaceAll(root, "ROOT")
          .replace(/\d{13}-[0-9a-f]{16}/g, "KEPT")
        return { told: JSON.parse(told), selection: outcome.own?.snapshot.selection }
      }
      return { dest: `${root}/app`, sync }
    })

    const log: string[] = []
    let [last, warmSteps] = [undefined, 0]
    for (let step = 0; step < STEPS; step++) {
      const onBox = Array.from({ length: step > 0 ? roll.below(3) : 0 }, () =>
        fileChange(roll, pathsIn(cold.dest), outside),
      )
      const here = roll.chance(0.15) ? gitChange(roll) : fileChange(roll, pathsIn(local), outside)
      log.push(...onBox.map(({ text }) => `box: ${text}`), `here: ${here.text}`)
      for (const change of onBox) for (const { dest } of [cold, warm]) change.apply(dest)
      here.apply(local)

      const got = await warm.sync()
      expect(got.told, log.join("\n")).toEqual((await cold.sync()).told)
      expect(filesIn(warm.dest), log.join("\n")).toEqual(filesIn(cold.dest))
      if (got.selection === undefined)
        for (const { dest } of [cold, warm])
          for (const name of fs.readdirSync(dest)) fs.rmSync(`${dest}/${name}`, { recursive: true })
      else if (got.selection === last) warmSteps++
      else {
        // What was changed within a tick of a scan is not trusted. The next step is to meet a client that is warm again.
        await setTimeout(35)
        last = (await warm.sync()).selection
        await cold.sync()
      }
    }
    if (process.platform === "linux") expect(warmSteps).toBeGreaterThan(STEPS / 8)
  },
)
