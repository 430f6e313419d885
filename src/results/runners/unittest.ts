import type { TestOutcome } from "../evidence.ts"
import { Explanation, eachStream, type LineReader, type Runner, type Tally } from "../tally.ts"

const HEADING = /^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+)(?: \(([\w.<>]*)\))?(.*)$/
const LISTED = /^(\w+) \(([\w.<>]+)\)(?: \.\.\.(.*))?$/
const RESULT = /(?:^| )(?:(ok)|(FAIL|ERROR|unexpected success)|skipped ['"].*|expected failure)$/
const FRAME = /^ {2}File "(.+)", line (\d+), in (\S+)$/
const FIXTURE = /^(?:setUp|tearDown)(?:Class|Module)$/
const NOT_LOADED = "unittest.loader._FailedTest"
const DOUBLE_RULE = "=".repeat(70)
const RULE = "-".repeat(70)

/** Before Python 3.11 the brackets hold only the class. */
const idOf = (name: string, where = ""): string =>
  where === "" ? name : where.endsWith(`.${name}`) ? where : `${where}.${name}`

/** A failure's report: its heading, perhaps a line of its docstring, a rule, and the traceback. */
class Traceback {
  private isBelowRule = false
  private isInFrame = false
  private isInTest = false

  constructor(
    private readonly method: string,
    private readonly explanation: Explanation,
  ) {}

  read(text: string): void {
    const [, file, line, caller] = FRAME.exec(text) ?? []
    if (text === RULE) this.isBelowRule = true
    else if (!this.isBelowRule || text.startsWith("Traceback (most")) return
    else if (caller !== undefined) {
      ;[this.isInFrame, this.isInTest] = [true, caller === this.method]
      if (this.isInTest) this.explanation.at(file, line)
    } else if (this.isInFrame && text.startsWith("    ")) {
      if (this.isInTest) this.explanation.distinguish(text)
      this.isInTest = false
    } else {
      this.isInFrame = false
      this.explanation.say(text)
    }
  }
}

/** A module that fails keeps its classes from running, so the module is the scope. A class's name starts with a capital. */
const moduleOf = (id: string): string => id.replace(/(?:\.[A-Z_]\w*)*\.\w+$/, "")

const readUnittest = (tally: Tally): LineReader => {
  const failed = new Set<string>()
  let traceback: Traceback | undefined
  /** With -v: the test whose result is still to come, after its docstring or its own output. */
  let pending: string | undefined
  let ran: number | undefined
  let last = ""

  const readHeading = ([, name = "", where, subtest = ""]: RegExpExecArray): void => {
    const id = idOf(name, where)
    const explanation = new Explanation()
    const scope = moduleOf(id)
    if (id.startsWith(NOT_LOADED)) tally.broke(id.slice(NOT_LOADED.length + 1), "could not be imported", explanation)
    else if (FIXTURE.test(name)) tally.broke(scope, "failed", explanation, id)
    else tally.add({ kind: "test", scope, title: id, name: id + subtest }, explanation)
    if (!FIXTURE.test(name) && tally.hold()) failed.add(id)
    traceback = new Traceback(name, explanation)
    tally.isRunning = true
  }

  const readTotals = (count: number, text: string): void => {
    const sum = (names: string): number =>
      [...text.matchAll(new RegExp(`(?:\\(|, )(?:${names})=(\\d+)`, "g"))].reduce((all, [, n]) => all + Number(n), 0)
    const skipped = sum("skipped|expected failures")
    tally.counts.skipped += skipped
    tally.counts.failed += sum("failures|errors|unexpected successes")
    tally.counts.passed += Math.max(0, count - skipped - failed.size)
    tally.release(failed.size)
    failed.clear()
    tally.finish()
  }

  const settle = (outcome: TestOutcome): void => {
    if (pending !== undefined && !pending.startsWith(NOT_LOADED)) tally.list(pending, outcome)
    pending = undefined
  }

  const readListing = (text: string): void => {
    const [, name, where, rest] = LISTED.exec(text) ?? []
    if (name !== undefined) pending = idOf(name, where)
    const [found, ok, bad] = RESULT.exec(name === undefined ? text : (rest ?? "")) ?? []
    if (found !== undefined) settle(ok ? "passed" : bad ? "failed" : "skipped")
  }

  const line = (text: string): void => {
    const heading = last === DOUBLE_RULE ? HEADING.exec(text) : null
    const count = last === RULE ? /^Ran (\d+) tests? in [\d.]+s$/.exec(text)?.[1] : undefined
    last = text
    if (heading !== null) readHeading(heading)
    else if (count !== undefined) [ran, traceback, pending] = [Number(count), undefined, undefined]
    else if (ran !== undefined) {
      if (/^(?:OK|FAILED|NO TESTS RAN)\b/.test(text)) readTotals(ran, text)
      ran = undefined
    } else if (text === DOUBLE_RULE) pending = undefined
    else if (traceback !== undefined) traceback.read(text)
    else readListing(text)
  }
  const isBusy = (): boolean => (traceback ?? pending ?? ran) !== undefined || last === DOUBLE_RULE || last === RULE
  return { line, isBusy }
}

/** Python's own runner, which Django's is too. */
export const unittest: Runner = {
  name: "unittest",
  command: /^(?:python[\d.]*|coverage run) (?:\S+ )*?-m unittest\b|^(?:\S+ )*?(?:\S*manage\.py|django-admin) test\b/,
  bails: / (?:-[a-z]*f[a-z]*|--failfast)(?: |$)/,
  cue: { starts: /={70}|-{70}|\w{1,200} \([\w.<>]{1,300}\)/ },
  read: eachStream(readUnittest),
}
