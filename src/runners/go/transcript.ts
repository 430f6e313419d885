// Reads what a verbose test binary prints. Where the user asked for a quiet one, it prints what that would have.
import { readdirSync } from "node:fs"
import { resolve } from "node:path"
import type { Report } from "../emit.ts"
import { type Fault, MOST_MESSAGE_LENGTH } from "../events.ts"
import type { Exit } from "../shell/real-shell.ts"
import { endOf, textOf } from "../wrapped/child.ts"
import { faultOf, type Place, sourceOf, statementAt } from "../wrapped/source.ts"

const MARKER = "\x16"
const STEP =
  /(?:=== (RUN|PAUSE|CONT|NAME|ATTR|ARTIFACTS) +([^ \n]*).*|(?: {4})*(--- (PASS|FAIL|SKIP): ([^ ]+) \([\d.]+s\)))\n$/
const VERDICT = /(?:PASS|FAIL)\n$/
const LOG = / {4}([^ \t]+\.go|\?\?\?):(\d+): /
const INDENT = "    "
const CRASH = /^(?:panic|fatal error): .*/m
const ENDS_PARENT = "subtest may have called FailNow on a parent test"

interface Test {
  readonly name: string
  readonly parent: Test | undefined
  /** What it has logged, and its subtests, in the order of a quiet report. */
  readonly items: Set<{ text: string } | Test>
  state: "RUN" | "PAUSE" | "PASS" | "FAIL" | "SKIP"
  heading: string
}

const isTest = (item: { text: string } | Test): item is Test => "name" in item

const failedIn = ({ items }: Test): Array<Test> => [...items].filter(isTest).filter(({ state }) => state === "FAIL")

const indented = (text: string): string => text.replace(/[^\n]*\n/g, `${INDENT}$&`)

const quietReportOf = (test: Test): string =>
  `${test.heading}\n${[...test.items].map((item) => (isTest(item) ? (item.state === "FAIL" ? indented(quietReportOf(item)) : "") : item.text)).join("")}`

/** What it logged, with the lines of `t.Log` left out if there are others. A panic's stack is in `after`. */
const faultIn = (test: Test, after: string): Fault | undefined => {
  const logs = [...test.items].flatMap((item) => {
    const text = isTest(item) ? "" : textOf(item.text)
    const [found, file = "", line] = LOG.exec(text) ?? []
    const message = text
      .slice(found?.length)
      .replace(/\s*Error Trace:.*(?:\n\s+\S+\.go:\d+$)*/m, "")
      .replace(/\n {8}/g, "\n")
    return found === undefined ? [] : [{ message: message.trim(), place: { file: resolve(file), line: Number(line) } }]
  })
  const errors = logs.filter(({ place }) => !/^\w+\.Logf?\(/.test(statementAt(place)))
  if (errors.length === 0 && failedIn(test).length > 0) return undefined
  const panic = crashIn(after)
  const told = errors.length > 0 || panic !== undefined ? errors : logs
  const ending = panic?.message ?? (after.startsWith("got:") ? after : "")
  const places = [...told.map(({ place }) => place), ...(panic?.places ?? [])]
  return faultOf([...told.map(({ message }) => message), ending].join("\n").trim() || "It failed", places)
}

const crashIn = (text: string): { message: string; places: Array<Place> } | undefined => {
  const message = CRASH.exec(text)?.[0].replace(/ \[recovered.*\]$/, "")
  const [, file, line] = /^\t(\/.*_test\.go):(\d+)/m.exec(text) ?? []
  return message === undefined
    ? undefined
    : { message, places: file === undefined ? [] : [{ file, line: Number(line) }] }
}

/** The file of each test function of the package. */
const filesOfTests = (): Map<string, string> =>
  new Map(
    readdirSync(".")
      .filter((name) => name.endsWith("_test.go"))
      .flatMap((file) =>
        [...sourceOf(file).matchAll(/^func ([^\s(]+)\(/gm)].map(([, name = ""]) => [name, resolve(file)] as const),
      ),
  )

export class Transcript {
  /** Those that have no result yet. */
  private readonly open = new Map<string, Test>()
  /** A failure is told when the next test speaks, since its subtests' results or its panic may still follow. */
  private failed: Array<Test> = []
  private unprinted: Test | undefined
  private current: Test | undefined
  private log: { text: string } | undefined
  /** What was printed outside the log since the last step. */
  private loose = ""
  private hasFailure = false
  private hasVerdict = false
  private hasBegun = false
  private readonly files = filesOfTests()

  constructor(
    private readonly scope: string,
    private readonly report: Report,
    /** A framed binary marks its own lines, and gives each subtest's result at once. */
    private readonly mode: { readonly isQuiet: boolean; readonly isFramed: boolean },
  ) {}

  readonly line = (line: string): string => {
    const quiet = this.read(line)
    return this.mode.isQuiet ? quiet : line
  }

  readonly end = (): string => (this.mode.isQuiet ? this.flush() : "")

  finish(exit: Exit): void {
    const { scope } = this
    const loose = textOf(this.loose)
    const isPanicOfTest = this.failed.length > 0 && loose.includes(" [recovered")
    this.settle()
    const crash = crashIn(loose)
    const isCut = !this.hasVerdict && (this.hasBegun || exit.code !== 0)
    if (isPanicOfTest) this.report({ type: "gap", scope, why: `a test of ${scope} panicked (mend or skip it)` })
    else if (isCut || (exit.code !== 0 && (!this.hasFailure || crash !== undefined))) {
      const fault = faultOf(crash?.message ?? `It ${endOf(exit)}\n${loose}`, crash?.places)
      this.report({ type: "error", scope, how: "failed as a whole", fault, stopsTests: isCut })
    }
  }

  /** Gives what a quiet binary would print now. */
  private read(line: string): string {
    const from = this.mode.isFramed ? line.lastIndexOf(MARKER) : 0
    const own = from === -1 ? "" : line.slice(from)
    const step = STEP.exec(own)
    const before = line.slice(0, this.mode.isFramed ? from : step?.index)
    if (step !== null && this.isBelievable(step)) return (before && this.readOther(before)) + this.readStep(step)
    if (!VERDICT.test(own) || (!this.mode.isFramed && this.open.size > 0)) return this.readOther(line)
    this.settle()
    this.hasVerdict = true
    return this.flush() + line.replace(MARKER, "")
  }

  /** Without frames, a test may be printing the output of a `go test` of its own. */
  private isBelievable([, verb, spoken = "", , , ended = ""]: RegExpExecArray): boolean {
    if (this.mode.isFramed) return true
    if (verb !== "RUN") return this.open.has(spoken || ended) || (verb !== undefined && spoken === "")
    if (spoken.includes("/")) return this.parentOf(spoken) !== undefined
    return [...this.open.values()].every(({ state }) => state === "PAUSE")
  }

  /** A subtest's own name may hold slashes. */
  private parentOf(name: string): Test | undefined {
    const at = name.lastIndexOf("/")
    return at === -1 ? undefined : (this.open.get(name.slice(0, at)) ?? this.parentOf(name.slice(0, at)))
  }

  private readStep([, verb, spoken = "", heading = "", result, ended = ""]: RegExpExecArray): string {
    this.log = undefined
    if (verb === undefined) return this.readResult(ended, result as Test["state"], heading)
    // A framed binary names the parent after each result, and a panic may follow that too.
    if (verb !== "NAME") this.settle()
    if (verb === "RUN") this.begin(spoken)
    this.current = this.open.get(spoken)
    if (this.current !== undefined && verb === "PAUSE") this.current.state = "PAUSE"
    if (this.current !== undefined && verb === "CONT") {
      if (this.current.state === "PAUSE") this.moveLast(this.current)
      this.current.state = "RUN"
    }
    return this.flush()
  }

  private begin(name: string): void {
    const test: Test = { name, parent: this.parentOf(name), items: new Set(), state: "RUN", heading: "" }
    this.open.set(name, test)
    this.moveLast(test)
    this.hasBegun = true
    // Without frames, a subtest that has long ended would seem to be running still.
    if (this.mode.isFramed || test.parent === undefined)
      this.report({ type: "begun", scope: this.scope, name: textOf(name) })
  }

  private moveLast(test: Test): void {
    test.parent?.items.delete(test)
    test.parent?.items.add(test)
  }

  private readResult(name: string, state: Test["state"], heading: string): string {
    const test = this.open.get(name)
    if (test === undefined) return ""
    const printed = test.parent === undefined ? this.flush() : ""
    Object.assign(test, { state, heading })
    this.open.delete(name)
    this.current = undefined
    if (state !== "FAIL") {
      test.parent?.items.delete(test)
      this.tell(test, state === "PASS" ? "passed" : "skipped")
      return printed
    }
    if (this.mode.isFramed) this.moveLast(test)
    if (test.parent === undefined) this.unprinted = test
    this.failed.push(test)
    this.hasFailure = true
    this.loose = ""
    return printed
  }

  private readOther(line: string): string {
    if (this.log !== undefined && line.startsWith(INDENT + INDENT)) {
      this.log.text += line
      return ""
    }
    const start = this.current === undefined ? undefined : LOG.exec(line)?.index
    this.log = start === undefined ? undefined : { text: line.slice(start) }
    if (this.log !== undefined) this.current?.items.add(this.log)
    const direct = line.slice(0, start)
    if (CRASH.test(direct) && !CRASH.test(this.loose)) this.loose = ""
    if (this.loose.length < MOST_MESSAGE_LENGTH) this.loose += direct
    return this.flush() + direct
  }

  private flush(): string {
    const test = this.unprinted
    this.unprinted = undefined
    return test === undefined || !this.mode.isQuiet ? "" : quietReportOf(test)
  }

  private settle(): void {
    const { scope } = this
    for (const test of this.failed) {
      const fault = faultIn(test, textOf(this.loose))
      this.tell(test, fault === undefined ? "passed" : "failed", fault)
      if (fault?.message.includes(ENDS_PARENT))
        this.report({
          type: "gap",
          scope,
          why: `${textOf(test.name)} ended its parent (call Fatal on the subtest's own t)`,
        })
    }
    this.failed = []
    this.loose = ""
  }

  private tell(test: Test, outcome: "passed" | "failed" | "skipped", fault?: Fault): void {
    const name = textOf(test.name)
    const file = this.files.get(name.split("/")[0] ?? "")
    const isUncounted = (outcome === "passed" && test.state === "FAIL") || undefined
    this.report({ type: "ended", scope: this.scope, name, outcome, file, fault, isUncounted })
  }
}
