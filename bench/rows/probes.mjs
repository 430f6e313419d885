import { spawnSync } from "node:child_process"
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { build } from "esbuild"
import { probes as texts } from "../../scripts/probes.mjs"
import { figure } from "../figure.mjs"
import { race, timed } from "../measure.mjs"
import { remove, script } from "../process.mjs"

const HERE = fileURLToPath(new URL("../../", import.meta.url))
const FILES = 20
const TESTS = 50

const each = (count, make) => Array.from({ length: count }, (_, at) => make(at))

// Each test works for about a millisecond.

const javascript = (heading, ending = "mjs") => ({
  "package.json": "{}",
  ...Object.fromEntries(
    each(FILES, (file) => [
      `test/${file}.test.${ending}`,
      `${heading}
for (let at = 0; at < ${TESTS}; at++)
  it("sorts " + at, () => void Array.from({ length: 5000 }, (_, index) => (index * 7919) % 5003).sort())`,
    ]),
  ),
})

const filesOf = (pathOf, heading, testOf) =>
  Object.fromEntries(each(FILES, (file) => [pathOf(file), [heading, ...each(TESTS, testOf), ""].join("\n")]))

const PYTHON = filesOf(
  (file) => `test_${file}.py`,
  "import unittest\nclass Sorts(unittest.TestCase):",
  (at) => `    def test_${at}(self): sorted(index * 7919 % 5003 for index in range(5000))`,
)

const GO = {
  "go.mod": "module sorts\n",
  ...filesOf(
    (file) => `p${file}/a_test.go`,
    'package a\nimport ("math/rand"; "sort"; "testing")',
    (at) => `func Test${at}(t *testing.T) { sort.Ints(rand.Perm(5000)) }`,
  ),
}

const RUST = {
  "Cargo.toml": '[package]\nname = "sorts"\nversion = "0.1.0"\nedition = "2021"\n',
  ...filesOf(
    (file) => `tests/t${file}.rs`,
    "fn sort() { (0..2000).map(|index| index * 7919 % 5003).collect::<Vec<u64>>().sort() }",
    (at) => `#[test] fn sorts_${at}() { sort() }`,
  ),
}

/** One is left out where its `needs` fails. */
const SUITES = [
  { runner: "node --test", line: "node --test", files: javascript(`import { it } from "node:test"`) },
  { runner: "Vitest", line: "vitest run", files: javascript(`import { it } from "vitest"`) },
  { runner: "Jest", line: `jest --testRegex '\\.cjs$'`, files: javascript("", "cjs") },
  { runner: "Mocha", line: "mocha", files: javascript("") },
  { runner: "pytest", line: "python3 -m pytest", files: PYTHON, needs: "python3 -m pytest --version" },
  { runner: "unittest", line: "python3 -m unittest", files: PYTHON, needs: "python3 --version" },
  { runner: "go test", line: "go test -count=1 ./...", files: GO, needs: "go version" },
  { runner: "cargo test", line: "cargo test", files: RUST, needs: "cargo --version" },
  { runner: "nextest", line: "cargo nextest run", files: RUST, needs: "cargo nextest --version" },
]

const loadAttach = async (outfile) => {
  await build({ entryPoints: [`${HERE}src/runners/attach.ts`], bundle: true, platform: "node", format: "esm", outfile })
  return (await import(outfile)).attach
}

/** A suite of 1,000 quick tests with its runner's probe, beside the same suite without. */
export const probes = async (bench) => {
  const folder = `${bench.folder}/probes`
  bench.cleanup.add(() => remove(folder))
  const attach = await loadAttach(`${folder}/attach.mjs`)
  const env = { ...process.env, PATH: `${HERE}node_modules/.bin:${process.env.PATH}` }
  const figures = []
  for (const [at, suite] of SUITES.entries()) {
    if (spawnSync("sh", ["-c", suite.needs ?? ":"], { env }).status !== 0) continue
    const tree = `${folder}/tree-${at}`
    const observed = `${folder}/observed-${at}`
    for (const [path, text] of Object.entries(suite.files)) {
      mkdirSync(dirname(join(tree, path)), { recursive: true })
      writeFileSync(join(tree, path), text)
    }
    mkdirSync(`${tree}/node_modules`)
    symlinkSync(`${HERE}node_modules/vitest`, `${tree}/node_modules/vitest`)
    const interpreter = { words: [process.execPath], variables: {} }
    const settings = { tree, interpreter, shell: "/bin/sh", goesOn: false, idleSec: 20 }
    const argv = script(`cd "$1" && ${suite.line}`, tree)
    const tools = [
      { name: "boxsync", env: attach(observed, texts, settings, env) },
      { name: "no probe", env },
    ]
    await timed(argv, tools[0].env)
    const ended = readFileSync(`${observed}/events.jsonl`, "utf8").split('"ended"').length - 1
    if (ended !== FILES * TESTS) throw new Error(`The probe of ${suite.runner} reported ${ended} tests.`)
    const { ms } = await race({ tools, rounds: bench.rounds(9), attempt: (tool) => timed(argv, tool.env) })
    figures.push(figure(`${suite.runner} with its probe`, "ms", ms, { times: 1.03, of: "no probe" }))
  }
  return figures
}
