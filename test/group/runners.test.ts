import { describe, expect, it } from "vitest"
import { node_modules, project } from "../check/support.ts"
import { write } from "../support/disk.ts"
import { isLeftToSoak } from "../support/needs.ts"
import { lacksNewest, newest } from "../support/newest.ts"
import { groupOf } from "./support.ts"

const NODE = { script: "node --test", flag: "--test-shard", head: 'const { it } = require("node:test")' }
const RUNNERS = {
  Vitest: { script: "vitest run --no-isolate --pool=threads", flag: "--shard", head: 'import { it } from "vitest"' },
  Jest: { script: "jest -i", flag: "--shard", head: "" },
  "node --test": NODE,
  "the newest node --test": { ...NODE, env: newest.env, isSkipped: isLeftToSoak || lacksNewest() },
}

/** All that a verdict says, in an order that does not depend on the shards. */
const gistOf = ({ verdict, doubts, tests, onlyMine, alreadyFailing, fixedByMine, notRun, flaky, culprits, proof }) => ({
  ...{ verdict, doubts, tests, notRun, flaky, culprits, proof },
  lists: [onlyMine, alreadyFailing, fixedByMine].map((list) => list.toSorted()),
})

describe.each(Object.entries(RUNNERS))("%s", (_, { script, flag, head, env, isSkipped }) => {
  /** Each file has one test, which passes if `value` holds its word. */
  const tests = (words: Record<string, string>, title?: string) =>
    Object.fromEntries(
      Object.entries(words).map(([name, word]) => [
        `${name}.test.js`,
        `${head}\nit("${title ?? name}", () => {
  if (!process.getBuiltinModule("node:fs").readFileSync("value", "utf8").includes("${word}")) throw new Error("no ${word}")
})\n`,
      ]),
    )
  const files = (words, title?) => ({
    node_modules,
    "package.json": JSON.stringify({ scripts: { test: script } }),
    value: "old kept\n",
    ...tests(words, title),
  })
  const cmd = `${script.startsWith("node") ? "" : "node_modules/.bin/"}${script} ${flag}={index}/{total}`
  const options = { setup: false, env, cmd }
  const failedShards = ({ boxes }) => boxes.map(({ exec }) => /no never/.test(exec.stdout + exec.stderr))

  /** Gives the group's result, which must say what one box's does. */
  const asOnOneBox = async ({ check }, id, more) => {
    const result = await check({ ...options, ...more, id })
    expect(gistOf(result)).toEqual(gistOf(await check({ ...options, ...more })))
    return result
  }

  it.skipIf(isSkipped)("acquits an old failure that new files move to another shard", async () => {
    const made = project(files({ b: "kept", c: "never" }), tests({ a: "kept", d: "kept", g: "kept" }))
    const before = []
    const onOutput = ({ tree, bytes }, box) => void (tree === "baseline" && /no never/.test(bytes) && before.push(box))
    const { id, ids } = groupOf(2)
    const result = await made.check({ ...options, id, reruns: 0 }, { onOutput })
    expect(result).toMatchObject({ verdict: "no-new-failures", tests: { passed: 4, failed: 1 }, onlyMine: [] })
    expect(result.notes).toBeUndefined()
    expect(failedShards(result), "The failure must have moved").toEqual(ids.map((one) => !before.includes(one)))
  })

  it.skipIf(isSkipped || isLeftToSoak)("reruns, blames and proves as one box does", async () => {
    const made = project(files({ b: "old", c: "never", d: "new" }), { value: "new kept\n", ...tests({ a: "new" }) })
    const more = {
      reruns: 1,
      blame: true,
      prove: true,
      cmd: `npm test -- ${flag}={index}/{total}`,
    }
    expect(await asOnOneBox(made, groupOf(3).id, more)).toMatchObject({
      verdict: "broken",
      onlyMine: ["b.test.js > b"],
      alreadyFailing: ["c.test.js > c"],
      fixedByMine: [],
      culprits: [{ hunks: [{ path: "value" }] }],
      proof: { failWithoutChange: ["a.test.js > a"] },
    })
  })

  it.skipIf(isSkipped || isLeftToSoak)("judges as one box does with more shards than files", async () => {
    const [made, { id }] = [project(files({ b: "kept", c: "never" }), tests({ a: "kept" })), groupOf(3)]
    expect((await asOnOneBox(made, id, { reruns: 0 })).verdict).toBe("no-new-failures")
    write(made.folder, { value: "kept never\n", ...tests({ d: "kept" }) })
    expect((await asOnOneBox(made, id, {})).verdict).toBe("passed")
    expect((await asOnOneBox(made, `${id},${groupOf(2).id}`, {})).verdict).toBe("passed")
  })

  it.skipIf(isSkipped || isLeftToSoak)("judges as one box does when namesakes move", async () => {
    const made = project(files({ b: "kept", c: "never", d: "kept" }, "works"), tests({ a: "kept" }))
    expect((await asOnOneBox(made, groupOf(2).id, { reruns: 1 })).verdict).toBe("no-new-failures")
  })

  it.skipIf(isSkipped || isLeftToSoak)("counts a test once, though every shard ran it", async () => {
    const made = project(files({ b: "old", c: "never" }), { value: "kept\n" })
    const result = await made.check({ ...options, id: groupOf(2).id, reruns: 1, cmd: "SHARD={index}/{total} npm test" })
    expect(result).toMatchObject({ verdict: "broken", onlyMine: ["b.test.js > b"], flaky: [] })
  })
})
