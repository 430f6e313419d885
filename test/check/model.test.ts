// Holds the verdict to the truth about generated suites and changes, with real runners, through a resident process.
import { rmSync } from "node:fs"
import { afterAll, it } from "vitest"
import { boxsync } from "../support/cli.ts"
import { dice, seedsFor } from "../support/dice.ts"
import { repo, scratch, write } from "../support/disk.ts"
import { MODEL_RUNNERS, pathOf, suitesFrom, wouldFail } from "./suites.ts"

const env = {
  GOCACHE: scratch(),
  GOFLAGS: "-vet=off",
  CGO_ENABLED: "0",
  npm_config_update_notifier: "false",
  BOXSYNC_RESIDENT: "1",
  BOXSYNC_BOX: `dir:${scratch()}`,
}
// node --test is the cheapest by far. The length is odd, so that each runner meets plain suites and rough ones.
const TURNS = ["tap", "spec", "vitest", "jest", "pytest", "go", "mocha", "unittest", "tap", "spec", "tap"]
const counts = {}

for (const seed of seedsFor("VERDICTS", 8)) {
  const name = TURNS[seed % TURNS.length]
  const isPlain = seed % 2 === 0
  const { cmd, files, isMissing } = MODEL_RUNNERS[name]
  const kind = isPlain ? "plain" : "rough"

  it.skipIf(isMissing).concurrent(
    `seed ${seed}: a ${kind} suite under ${name}`,
    { timeout: 400_000 },
    async ({ expect }) => {
      const throws = dice(seed)
      const folders = throws.chance(0.5) ? ["a", "b"] : ["a"]
      const shape = throws.pick(["workspace", "chain", "hooks"])
      const [mine, baseline] = suitesFrom(throws, folders, isPlain)
      const before = files(baseline, folders, shape)
      const { node_modules: _, ...after } = files(mine, folders, shape)
      const cwd = write(repo(before), { ...after, README: "edited" })
      for (const path of Object.keys(before)) if (!(path in after) && path !== "node_modules") rmSync(`${cwd}/${path}`)
      const { stdout, stderr } = await boxsync(["check", "--json", "--no-setup", "--reruns=1", "--", cmd], { cwd, env })
      const result = JSON.parse(stdout)
      const story = JSON.stringify({ shape, mine, baseline, result, stderr }, undefined, 1)

      const oldOf = (test) => baseline.tests.find((old) => old.id === test.id && old.folder === test.folder)
      const failedBefore = (test) => oldOf(test) !== undefined && wouldFail(baseline, oldOf(test))
      const failing = mine.tests.filter((test) => wouldFail(mine, test))
      // A failing test under a new name is one that the baseline lacks.
      const isNew = (test) => !failedBefore(test) || oldOf(test).name !== test.name
      // A test that passed, and is skipped now that it would fail, was silenced.
      const silenced = mine.tests.filter(
        (test) => test.isSkipped && test.conduct !== "pass" && oldOf(test)?.isSkipped === false && !failedBefore(test),
      )
      const isBroken = failing.some(isNew) || silenced.some((test) => oldOf(test).name === test.name)
      const truth = isBroken ? "broken" : failing.length > 0 ? "no-new-failures" : "passed"
      const failsAnew =
        failing.some((test) => oldOf(test)?.conduct !== test.conduct) ||
        mine.unloadable.some(
          (path) => !baseline.unloadable.includes(path) && mine.tests.some((test) => pathOf(test) === path),
        )
      const allowed = isPlain ? [truth] : [truth, "inconclusive", ...(failsAnew ? ["broken"] : [])]
      expect(allowed, story).toContain(result.verdict)

      const passing = mine.tests.filter((test) => !test.isSkipped && !wouldFail(mine, test) && failedBefore(test))
      for (const fixed of result.fixedByMine.filter((entry) => !/\)$|\.go: /.test(entry)))
        expect(
          passing.some((test) => fixed.endsWith(test.name)),
          story,
        ).toBe(true)

      const key = `${kind}: ${result.verdict}${result.verdict === "inconclusive" ? `, in truth ${truth}` : ""}`
      counts[key] = (counts[key] ?? 0) + 1
    },
  )
}

afterAll(async () => {
  await boxsync(["resident", "stop"], { env })
  if (process.env.SOAK_VERDICTS)
    console.log(
      Object.entries(counts)
        .sort()
        .map((entry) => entry.join(": "))
        .join("\n"),
    )
})
