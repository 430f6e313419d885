import { describe, expect, it } from "vitest"
import { narrowedPattern, readArguments } from "../../src/runners/go/arguments.ts"
import { scratch, write } from "../support/disk.ts"
import { isLeftToSoak, lacksProgram } from "../support/needs.ts"
import { lacksNewestCompiled, NEWEST_COMPILED } from "./compiled.ts"
import { type Fixture, keepsTheContract } from "./contract.ts"
import { observe, runBare } from "./observe.ts"

const MODULE = { "go.mod": "module example.com/m\n\ngo 1.19\n" }

const testFile = (body: string, ...imports: Array<string>): string =>
  `package a\nimport (${["testing", ...imports].map((name) => `"${name}"`).join("; ")})\n${body}\n`

const ODD = "TestSums/it's_(a|b)+/é"

const WHOLE: Fixture["whole"] = {
  files: {
    "a/a_test.go": testFile(
      `func TestSums(t *testing.T) {
  t.Log("before")
  t.Run("adds", func(t *testing.T) { t.Log("hidden"); fmt.Println("printed") })
  t.Run("fails", func(t *testing.T) {
    t.Log("a note")
    t.Errorf("got %d\\nwant 3", 2)
  })
  t.Run("it's (a|b)+/é", func(t *testing.T) { t.Parallel() })
  t.Run("live", func(t *testing.T) {})
  t.Log("after")
}
func TestSkips(t *testing.T) { fmt.Print("no newline"); t.Skip("later") }
func TestNests(t *testing.T) {
  out, err := exec.Command("go", "test", "-v", "../testdata/inner").Output()
  fmt.Print(strings.ReplaceAll(string(out), "(cached)", "0s"))
  if err != nil { t.Fatal(err) }
}
func Example() {
  fmt.Println(1)
  // Output: 2
}`,
      "fmt",
      "os/exec",
      "strings",
    ),
    "testdata/inner/a_test.go": testFile("func TestInner(t *testing.T) {}"),
    "b/a_test.go": testFile("func TestOther(t *testing.T) {}"),
    "c/a.go": "package a\n",
  },
  line: "go test ./...",
  outcomes: {
    "example.com/m/a > TestSums": "passed",
    "example.com/m/a > TestSums/adds": "passed",
    "example.com/m/a > TestSums/fails": "failed",
    [`example.com/m/a > ${ODD}`]: "passed",
    "example.com/m/a > TestSums/live": "passed",
    "example.com/m/a > TestSkips": "skipped",
    "example.com/m/a > TestNests": "passed",
    "example.com/m/a > Example": "failed",
    "example.com/m/b > TestOther": "passed",
  },
  faults: {
    "example.com/m/a > TestSums/fails": {
      message: /^got 2\nwant 3$/,
      line: 8,
      statement: 't.Errorf("got %d\\nwant 3", 2)',
    },
    "example.com/m/a > Example": { message: /^got:\n1\nwant:\n2$/ },
  },
}

const NEXT = "func TestNext(t *testing.T) {}"

const steady = (output: string): string => output.replace(/0x[0-9a-f]+\??|"Time":"[^"]*"|\(cached\)/g, "")

const fixture = (env: NonNullable<Fixture["env"]>): Fixture => ({
  runner: "go test",
  env,
  files: MODULE,
  steady,
  whole: WHOLE,
  narrowed: {
    line: "echo broken >b/a.go; go test -run 'Sums/^[ai]' ./...",
    only: [ODD, "TestSums/live", "TestNests"].map((name) => ({ scope: "example.com/m/a", name })),
    ran: ["example.com/m/a > TestSums", `example.com/m/a > ${ODD}`],
  },
  troubles: {
    "a package that does not compile, beside one that fails": {
      files: {
        "a/a_test.go": testFile("func TestRed(t *testing.T) { t.Fail() }"),
        "b/a_test.go": testFile("var _ testing.T = x"),
      },
      line: "go test -json ./...",
      errors: [{ scope: "example.com/m/b", says: "undefined: x", stopsTests: true }],
    },
    "a bail": {
      files: { "a_test.go": testFile(`func TestRed(t *testing.T) { t.Fail() }\n${NEXT}`) },
      line: "GOFLAGS=-failfast go test",
      gap: /-failfast/,
    },
    "a panic": {
      files: { "a_test.go": testFile(`func TestRed(t *testing.T) { panic("no") }\n${NEXT}`) },
      line: "go test",
      gap: /panicked/,
    },
    "a subtest that ends its parent": {
      files: { "a_test.go": testFile(`func TestRed(t *testing.T) { t.Run("a", func(*testing.T) { t.Fatal("no") }) }`) },
      line: "go test",
      gap: /ended its parent/,
    },
    "a test that exits": {
      files: { "a_test.go": testFile("func TestExits(t *testing.T) { syscall.Exit(0) }", "syscall") },
      line: "go test",
      errors: [{ scope: "example.com/m", says: "exited with 0", stopsTests: true }],
    },
    "a command that go refuses": {
      files: {},
      line: "go test -count=x",
      errors: [{ scope: "", says: "invalid value", stopsTests: true }],
    },
  },
  hang: {
    files: { "a_test.go": testFile(`${NEXT}\nfunc TestHangs(t *testing.T) { time.Sleep(time.Hour) }`, "time") },
    line: "go test ./...",
    running: "example.com/m > TestHangs",
  },
})

const describeGo = (env: NonNullable<Fixture["env"]>): void => {
  keepsTheContract(fixture(env))

  it("keeps the order of the output, quiet or verbose, and replays nothing", async () => {
    const tree = write(scratch(), { ...MODULE, ...WHOLE.files })
    for (const line of [
      "go test ./... 2>&1",
      "go test -v ./...",
      ...(isLeftToSoak ? [] : ["go test -json -p 1 ./..."]),
    ]) {
      const shown = ({ output }: { output: string }) => steady(output).replace(/[\d.]+s\b|,"Elapsed":[\d.]+/g, "")
      const bare = await runBare({ tree, line, env })
      const seen = await observe({ tree, line, env })
      expect(shown(seen)).toBe(shown(bare))
      expect(seen.outcomes).toEqual(WHOLE.outcomes)
    }
  })

  it("goes through the user's own -exec", async () => {
    const test = `func TestSees(t *testing.T) { if os.Getenv("BY") != "a b" { t.Fail() } }`
    const tree = write(scratch(), { ...MODULE, "a_test.go": testFile(test, "os") })
    const seen = await observe({ tree, line: `go test -exec "env 'BY=a b'" .`, env })
    expect(seen).toMatchObject({ runners: ["go test"], outcomes: { "example.com/m > TestSees": "passed" } })
  })
}

describe.skipIf(lacksNewestCompiled())("the newest Go", () => describeGo(NEWEST_COMPILED))
describe.skipIf(isLeftToSoak || lacksProgram("go"))("Debian's Go", () => describeGo({}))

it.each([
  ["", ["A/b.c", "B"], "^A$/^b\\.c$|^B$"],
  ["A/x|B", ["A", "A/y", "B/y", "C"], "^A$/x|^B$/^y$"],
  ["^(A|B)$", ["C"], ""],
  ["(?i)a", ["C"], "(?i)a"],
])("narrows the pattern %j to %j", (pattern, names, narrowed) => {
  expect(narrowedPattern(pattern, names)).toBe(narrowed)
})

it.each([
  ["-run x a b -v", [2, 3], 5],
  ["a -tags=x -args b", [0], 2],
  ["-own value a", [], 2],
  ["a -v b", [0], 2],
])("finds the packages in %j", (line, packages, end) => {
  expect(readArguments(line.split(" "))).toMatchObject({ packages, end })
})
