// Holds the verdict to the truth about generated suites and changes, with real runners. `npm run soak` runs 2,000.
import { afterAll, it } from "vitest"
import { exec } from "../../src/front/operations/exec.ts"
import { dice, seedsFor } from "../support/dice.ts"
import { scratch } from "../support/disk.ts"
import { MODEL_RUNNERS, pathOf, suitesFrom, wouldFail } from "./suites.ts"
import { boxWithBaseline, client } from "./support.ts"

const { succeed } = client()
const env = { GOCACHE: scratch(), GOFLAGS: "-vet=off", CGO_ENABLED: "0" }
// node --test is the cheapest by far. The length is odd, so that each runner meets plain suites and rough ones.
const TURNS = ["tap", "spec", "vitest", "jest", "pytest", "go", "mocha", "unittest", "tap", "spec", "tap"]
const counts = {}

for (const seed of seedsFor("VERDICTS", 8)) {
  const [name, isPlain] = [TURNS[seed % TURNS.length], seed % 2 === 0]
  const { cmd, files, isMissing } = MODEL_RUNNERS[name]
  const kind = isPlain ? "plain" : "rough"

  it.skipIf(isMissing).concurrent(
    `seed ${seed}: a ${kind} suite under ${name}`,
    { timeout: 240_000 },
    async ({ expect }) => {
      const throws = dice(seed)
      const folders = throws.chance(0.3) ? ["a", "b"] : ["a"]
      const [mine, baseline] = suitesFrom(throws, folders, isPlain)
      const { id } = boxWithBaseline(files(mine, folders), files(baseline, folders))
      const result = await succeed(exec({ id, cwd: "app", cmd: cmd(folders), env, baseline: true }))

      const failing = mine.tests.filter((test) => wouldFail(mine, test))
      const before = (test) => baseline.tests.find((old) => old.id === test.id && wouldFail(baseline, old))
      const isBroken = failing.some((test) => before(test) === undefined)
      // A failing test under a new name is one that the baseline lacks.
      const isRenamed = failing.some((test) => before(test)?.name !== test.name)
      const failsAnew =
        failing.some((test) => before(test)?.conduct !== test.conduct) ||
        mine.unloadable.some(
          (path) => !baseline.unloadable.includes(path) && mine.tests.some((test) => pathOf(test) === path),
        )
      const truth = isBroken || isRenamed ? "broken" : failing.length > 0 ? "no-new-failures" : "passed"
      const allowed = isPlain ? [truth] : [truth, "inconclusive", ...(failsAnew ? ["broken"] : [])]
      const story = JSON.stringify({ mine, baseline, result }, undefined, 1)
      expect(allowed, story).toContain(result.verdict)

      const passing = mine.tests.filter((test) => !test.isSkipped && !wouldFail(mine, test) && before(test))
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

afterAll(() => {
  if (process.env.SOAK_VERDICTS)
    console.log(
      Object.entries(counts)
        .sort()
        .map((entry) => entry.join(": "))
        .join("\n"),
    )
})
