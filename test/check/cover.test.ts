import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { sectionsOf } from "../../src/front/cli/render/check.ts"
import { spotsIn } from "../../src/verdict/change/spots.ts"
import { scratch } from "../support/disk.ts"
import { isLeftToSoak, lacks, lacksProgram } from "../support/needs.ts"
import { manifest, node_modules, project } from "./support.ts"

const { PATH, TEST_NEWEST_PATH, TEST_NEWEST_RUNNERS, TEST_NEWEST_PYTHON, TEST_NEWEST_COMPILED } = process.env

/** Each line of code in a fixture ends with a comment that says whether it runs. */
const marked = (text: string, mark: RegExp): number[] =>
  text.split("\n").flatMap((line, at) => (mark.test(line) ? at + 1 : []))

const RUNS = /(\/\/|#) runs\r?$/
const NEVER = /(\/\/|#) never\r?$/
const EITHER = /(\/\/|#) (runs|never)\r?$/

const coverNotes = ({ notes = [] }) => notes.filter((note) => /measured|cannot be told/.test(note))

/** Checks a change that adds `sources` to a project whose tests are there already. */
const expectMarks = async (committed, sources: Record<string, string>, request) => {
  const { check } = project(committed, sources)
  const result = await check({ cover: true, setup: false, reruns: 0, ...request })
  const { verdict, untested, cover } = result
  const count = (mark: RegExp) => Object.values(sources).flatMap((text) => marked(text, mark)).length
  const linesOf = (pick: (path: string, text: string) => number[]) =>
    Object.fromEntries(Object.entries(sources).map(([path, text]) => [path, pick(path, text)]))
  const isUntested = (path: string, line: number) =>
    untested?.some((range) => range.path === path && range.startLine <= line && line <= range.endLine)
  expect({
    verdict,
    notes: coverNotes(result),
    never: linesOf((path, text) => marked(text, EITHER).filter((line) => isUntested(path, line))),
    cover,
  }).toEqual({
    verdict: "passed",
    notes: [],
    never: linesOf((_, text) => marked(text, NEVER)),
    cover: { changedLines: count(EITHER), coveredLines: count(RUNS) },
  })
  return result
}

const SIGN = `function boom(why: string) { // never
  // Nobody calls it.

  throw new Error(why + "é😀") // never
}
const later = () => 1 // never
function sign(n: number) { // runs
  if (n < 0) { // runs
    return boom( // never
      "below", // never
    )
  } else {
    [].map((each) => each) // runs
  }
  try {
    return n > 0 // runs
      ? 1 // runs
      : later() // never
  } catch (error) { // never
    return 2 // never
  }
}
`
const TYPES = "export interface Shape {\n  side: number\n}\nexport type Side =\n  | 1\n  | 2\n"
const UNUSED = "// Nothing loads this.\nconsole.log(1) // never\n"

const javascript = {
  "src/sign.js": `${SIGN.replace(/: (string|number)/g, "")}exports.sign = sign // runs\n`,
  "src/unused.js": UNUSED,
}
const typescript = {
  "src/sign.ts": `\ufeff${TYPES}${SIGN}export { sign }\n`.replaceAll("\n", "\r\n"),
  "src/types.ts": TYPES,
  "src/unused.ts": TYPES + UNUSED,
}

const REQUIRED = 'it("signs", () => { require("../src/sign.js").sign(3) })'
const imported = (head: string) => `${head}\nimport { sign } from "../src/sign.ts"\nit("signs", () => { sign(3) })`
const vitestTests = { "test/a.test.ts": imported('import { it } from "vitest"') }
const nodeTests = { "test/a.test.mjs": imported('import { it } from "node:test"'), ...manifest({}, { type: "module" }) }
const twoFiles = { "test/a.test.js": REQUIRED, "test/b.test.js": 'it("waits", () => {})' }

const own = { modules: node_modules.link, path: `${node_modules.link}/.bin:${PATH}`, isLacking: false }
const newest = {
  modules: join(TEST_NEWEST_RUNNERS ?? "", "node_modules"),
  path: `${TEST_NEWEST_RUNNERS}/node_modules/.bin:${TEST_NEWEST_PATH}:${PATH}`,
  isLacking: lacks("the newest Node and test runners", Boolean(TEST_NEWEST_PATH && TEST_NEWEST_RUNNERS)),
}
const BUILD = "esbuild src/sign.ts --outfile=dist/sign.js --format=cjs --minify"
const builtTests = { "test/a.test.js": REQUIRED.replace("src", "dist") }
const IN_CHILD = `require("node:test").it("signs", () => { require("node:child_process").execSync('node -e "require(process.argv[1]).sign(3)" ./src/sign.js') })`

describe("the lines that no test ran", () => {
  const always = [
    ["node --test", { "test/a.test.js": IN_CHILD }, javascript, own],
    ["vitest run", vitestTests, typescript, newest],
  ] as const
  const inSoak = [
    ["vitest run --pool=threads", vitestTests, typescript, newest],
    ["vitest run --pool=vmThreads", vitestTests, typescript, newest],
    ["vitest run --pool=forks", vitestTests, typescript, own],
    ["vitest run --pool threads", vitestTests, typescript, own],
    ["jest -i", twoFiles, javascript, own],
    ["jest -w2 --no-cache --coverage", twoFiles, javascript, newest],
    ["jest -i --coverage --coverageProvider=v8", twoFiles, javascript, own],
    ["mocha --parallel", twoFiles, javascript, newest],
    [`${BUILD} --sourcemap && mocha`, builtTests, typescript, own],
    ["node --import tsx --test", nodeTests, typescript, newest],
    ["node --test test/a.test.mjs", nodeTests, typescript, newest],
    [
      "ava",
      {
        "test/a.test.mjs": imported('import it from "ava"').replace("() => {", "(t) => { t.pass();"),
        ...manifest({}, { type: "module" }),
      },
      typescript,
      newest,
    ],
  ] as const
  for (const [cmd, tests, sources, { modules, path, isLacking }] of [...always, ...(isLeftToSoak ? [] : inSoak)])
    it.skipIf(isLacking)(`are found under ${cmd}`, async () => {
      const committed = { node_modules: { link: modules }, ...manifest({}), ...tests }
      await expectMarks(committed, sources, { cmd, env: { PATH: path } })
    })

  const python = {
    "sign.py": `"""Signs."""
import functools  # runs
from typing import TYPE_CHECKING  # runs
if TYPE_CHECKING:
    import nothing
size: int

def stub(): ...

def boom(): raise ValueError("é")  # never

@functools.lru_cache  # runs
def sign(n):  # runs
    """Of a number."""
    try:
        if n < 0:  # runs
            # Nobody asks.
            return max(  # never
                boom(),  # never
            )
        else:
            return min(  # runs
                1, n  # runs
            )
    except ValueError:  # never
        return 2  # never

def in_child():  # runs
    return 1  # runs
`,
    "unused.py": "# Nothing loads this.\nprint(1)  # never\n",
  }
  const pythonTests = {
    "test_a.py": `import subprocess, sys, unittest, sign
class A(unittest.TestCase):
    def test_sign(self):
        sys.settrace(lambda *_: None)
        sign.sign(3)
        subprocess.check_call([sys.executable, "-c", "import sign; sign.in_child()"])
`,
  }
  it.skipIf(lacksProgram("python3"))("are found under unittest, though a test traces too", async () => {
    await expectMarks(pythonTests, python, { cmd: "python3 -m unittest" })
  })

  it.skipIf(lacks("the newest Python", TEST_NEWEST_PYTHON !== undefined))("are found under pytest", async () => {
    await expectMarks(pythonTests, python, { cmd: `${TEST_NEWEST_PYTHON} -m pytest` })
  })

  const go = {
    "sign/sign.go": `package sign

type Shape struct {
	Side int
}

func Boom() { panic("é // /*") } // never

func Sign(n int) int { // runs
	/* Of a
	number. */
	switch { // runs
	case n < 0: // never
		Boom() // never
	}
	if n > 0 { // runs
		return 1 // runs
	} else {
		return 0 // never
	}
}
`,
    "sign/types.go": "package sign\n\ntype Side int\n",
    "unused/unused.go": "package unused\n\nfunc One() int { // never\n\treturn 1 // never\n}\n",
  }
  const goTests = {
    "go.mod": "module example.invalid/m\ngo 1.18\n",
    "a_test.go":
      'package a\nimport ("testing"; "example.invalid/m/sign")\nfunc TestSign(t *testing.T) { sign.Sign(3) }\n',
  }
  const goEnv = { GOCACHE: scratch(), GOFLAGS: "-vet=off", CGO_ENABLED: "0" }
  it.skipIf(lacksProgram("go"))("are found under go test, across packages", async () => {
    await expectMarks(goTests, go, { cmd: "go test ./...", env: goEnv })
  })

  it.skipIf(isLeftToSoak || lacks("the newest Go", TEST_NEWEST_COMPILED !== undefined))(
    "are found under the newest go test, with a profile of the user's",
    async () => {
      const env = { ...goEnv, PATH: `${TEST_NEWEST_COMPILED}:${PATH}` }
      await expectMarks(goTests, go, { cmd: "go test -coverprofile=c.out ./... && test -s c.out", env })
    },
  )

  it("are read from reports elsewhere, and what none tells of is named", async () => {
    const many = Array.from({ length: 120 }, (_, at) => `DA:${at + 1},${at % 2}`).join("\\n")
    const script = `mkdir out; printf 'SF:%s/z.rb\\n${many}\\nend_of_record\\n' "$PWD" > out/lcov.info
echo '<coverage line-rate="0"><sources><source>lib</source></sources><class filename="a.c"><lines><line number="1" hits="0"/><line number="2" hits="0"/><line number="3" hits="0"/><line number="4" hits="0"/><line number="5" hits="0"/></lines></class></coverage>' > out/c.xml`
    const { check } = project(
      { "run.sh": script, "lib/a.c": "old();\n" },
      {
        "lib/a.c": "old();\none();\n// Why.\ntwo();\n}\n",
        "z.rb": "work\n".repeat(120),
        "b.rs": "fn b() {}\n",
        "c.js": "work()\n",
        "test/helper.rb": "work\n",
        "README.md": "Words.\n",
      },
    )
    const result = await check({ cmd: "sh run.sh", cover: true })
    expect(result).toMatchObject({ verdict: "passed", cover: { changedLines: 122, coveredLines: 60 } })
    expect(result.untested).toHaveLength(50)
    expect(coverNotes(result)).toEqual([expect.stringContaining("of b.rs, c.js ran")])
    const { title, items } = sectionsOf(result).at(-1) ?? {}
    expect([title, items?.[0], items?.[1]]).toEqual([
      "No test ran 62 of 122 changed lines",
      { name: "lib/a.c:2-4" },
      { name: "z.rb:1" },
    ])
  })

  it.skipIf(isLeftToSoak)("are not guessed where the tests run a build that has no source maps", async () => {
    const { check } = project({ node_modules, ...builtTests }, typescript)
    const result = await check({ cmd: `${BUILD} && mocha`, cover: true, setup: false, env: { PATH: own.path } })
    expect([result.verdict, result.untested, result.cover]).toEqual(["passed", undefined, undefined])
    expect(coverNotes(result)).toEqual([expect.stringContaining("build with source maps")])
  })

  it("are measured in a run of their own, whose death costs only a note", async () => {
    const test = `require("node:test").it("signs", () => {
  require("../src/sign.js").sign(3)
  if (/cover.node/.test(process.env.NODE_OPTIONS)) process.kill(process.pid, "SIGKILL")
})`
    const result = await project({ "test/a.test.js": test }, javascript).check({ cmd: "node --test", cover: true })
    expect(result).toMatchObject({ verdict: "passed", tests: { passed: 1 } })
    expect(coverNotes(result)).toEqual([expect.stringContaining("a line may have run unseen")])
  })
})

it("counts as code only what is left of a script once it is compiled", () => {
  const text = `import { a } from "a"
export * from "b"
declare const c: number
export default interface D {}
const enum E { One }
enum F { // runs
  One, // runs
}
function g(n: 1): void
function g(n: number): // runs
  void {}
abstract class H // runs
  implements D {
  side: number
  abstract area(): number
  @logged size = 1 // runs
}
const view = ( // runs
  <p> {/* // runs
    */}
    words
    {a} {/* // runs
    */}
  </p>
)
`
  expect(spotsIn("a.tsx", text)?.map(({ line }) => line)).toEqual(marked(text, EITHER))
  expect(spotsIn("a.js", "const = {")).toBeUndefined()
})
