import type { TestOutcome } from "../evidence.ts"
import { Explanation, type LineReader, type Runner, type Tally } from "../tally.ts"
import { readBatsPlace } from "./bats.ts"
import { listEntry, NODE_NARROWS, NODE_TEST, readFrame } from "./node-test.ts"

const POINT = /^( *)(not )?ok (\d+)(?: -)?( .*|)$/
const SUBTEST = /^( *)# Subtest: (.*)$/
const PLAN = /^1\.\.(\d+)(?: #.*)?$/
const FIELD = /^( *)(\w+):(?: '?(.*?)'?)?$/
const MOST_DEPTH = 16

/** A `not ok` line, while the block of fields below it is being read. */
interface Point {
  readonly indent: number
  readonly title: string
  readonly round: number
  readonly fields: Map<string, string>
  readonly explanation: Explanation
  field?: string
  /** How far its fields are indented. */
  margin?: number
}

const KEPT_FIELDS: ReadonlySet<string> = new Set(["location", "failureType", "exitCode", "operator"])

const plainName = (name: string): string => (name.includes("\\") ? name.replace(/\\([#\\])/g, "$1") : name)

const placeOf = ({ fields }: Point): [file: string, line: string | undefined] => {
  const [, file = fields.get("location") ?? "", line] = /^(.+):(\d+):\d+$/.exec(fields.get("location") ?? "") ?? []
  return [file, line]
}

/** Before the block's first field, a deeper line can also be the next test's. */
const isInBlock = ({ indent, margin }: Point, line: string): boolean => {
  const depth = line.search(/\S/)
  if (margin === undefined) return depth >= indent + 2 && !/^ *(?:# Subtest:|ok|not ok) /.test(line)
  return depth > margin || (depth === margin && line.slice(depth) !== "...")
}

const readField = (point: Point, text: string): void => {
  const [, indent = "", field, value = ""] = FIELD.exec(text) ?? []
  if (field !== undefined) point.margin ??= indent.length
  const isStart = field !== undefined && indent.length === point.margin
  if (isStart) point.field = field
  if (isStart && KEPT_FIELDS.has(field)) point.fields.set(field, value)
  const [file, line] = placeOf(point)
  if (point.field === "error" || point.field === "message")
    point.explanation.say(isStart ? value.replace(/^\|-$/, "") : text)
  else if (point.field === "expected" || point.field === "actual") point.explanation.say(text.replace(/: \|-$/, ":"))
  else if (point.field === "stack" && line !== undefined) readFrame(point.explanation, file, Number(line), text)
  else if (point.field === undefined && /^ *#/.test(text)) point.explanation.say(text.replace(/^ *#/, ""))
  // Mocha's message stands there as it is.
  else if (point.field === undefined && !/^ *(?:---$|at )/.test(text)) point.explanation.say(text)
}

/** Follows the plan, which may come first or last, and is all that shows a TAP stream to be whole. */
class Plan {
  private planned: number | undefined
  private points = 0
  private hasHeader = false

  constructor(private readonly tally: Tally) {}

  get isCutShort(): boolean {
    return this.hasHeader && this.planned !== this.points
  }

  header(): void {
    this.end()
    this.hasHeader = this.tally.isRunning = true
  }

  plan(count: number): void {
    if (this.planned !== undefined) this.end()
    this.planned = count
    this.tally.isRunning = true
    if (this.points > 0 || count === 0) this.end()
  }

  /** To be called before a test's line is read. Without headers, only its number tells that another stream began. */
  before(number: number): void {
    if (number === 1 && this.points > 0 && !this.hasHeader) this.end()
  }

  after(hasFailed: boolean): void {
    // A lone "ok 1" may be any program's remark.
    this.tally.isRunning ||= hasFailed
    if (++this.points === this.planned) this.end()
  }

  end(): void {
    if (this.planned === this.points) this.tally.finish()
    else if (this.points > 0 || this.hasHeader || this.planned !== undefined) {
      const has = this.planned === undefined ? "no plan (1..N)" : `${this.points} of ${this.planned} planned tests`
      if (this.tally.isRunning) this.tally.leftOut({ why: `the TAP output has ${has}` })
      this.tally.finish()
    }
    ;[this.planned, this.points, this.hasHeader] = [undefined, 0, false]
  }
}

/** What Node prints on stderr as an exception ends it. tape catches none, so its TAP just breaks off. */
class Uncaught {
  explanation: Explanation | undefined
  private last: Explanation | undefined

  read(text: string): void {
    if (/^\w*Error\b/.test(text)) this.last = new Explanation().say(text)
    else if (text.startsWith("Node.js v")) this.explanation = this.last
  }
}

const readTap = (tally: Tally, uncaught: Uncaught): LineReader => {
  const plan = new Plan(tally)
  const subtests: Array<string> = []
  let point: Point | undefined
  /** The last failure without a block. Bats and Perl explain it in the comments below. */
  let commented: Explanation | undefined
  let comment = ""
  let lastDepth = 0
  let passedBefore = 0
  // Node prints the error of a file that crashed as comments, before the file's own line.
  let crash = new Explanation()

  const endPoint = (): void => {
    if (point === undefined) return
    const { title, fields, explanation, round, margin } = point
    const [file, line] = placeOf(point)
    point = undefined
    if (fields.get("failureType") === "subtestsFailed") return
    // tape names a test in a comment, and its points only "should be equal".
    const group = fields.has("operator") && !fields.has("failureType") && comment !== "" ? `${comment} > ` : ""
    const name = (file === "" ? "" : `${file} > `) + group + title
    const failure = fields.has("exitCode")
      ? tally.broke(file || title, "failed as a whole", crash)
      : tally.add({ kind: "test", scope: file, title, name }, explanation.at(file, line))
    failure.round = round
    commented = margin === undefined ? explanation : undefined
    crash = new Explanation()
  }

  const readPoint = (text: string, [, indent = "", not, number, rest = ""]: RegExpExecArray): void => {
    const hash = rest.indexOf(" # ")
    const [name, directive] =
      hash === -1 ? [plainName(rest.slice(1)), ""] : [plainName(rest.slice(1, hash)), rest.slice(hash + 3)]
    const depth = Math.min(indent.length >> 2, MOST_DEPTH)
    const outcome: TestOutcome = /^(?:todo|skip)/i.test(directive) ? "skipped" : not ? "failed" : "passed"
    const own = name || text.trim()
    const title = depth === 0 ? own : [...subtests.slice(0, depth).filter(Boolean), own].join(" > ")
    if (depth === 0) plan.before(Number(number))
    // Vitest gives a group's verdict first, and its tests after it in braces.
    const isOpening = /^time=\S+ \{$/.test(directive)
    if (isOpening) subtests[depth] = name
    else if (outcome === "failed")
      point = { indent: indent.length, title, round: tally.rounds, fields: new Map(), explanation: new Explanation() }
    const isGroup = isOpening || (lastDepth > depth && subtests[depth] === name)
    if (!isGroup) listEntry(tally, title, outcome)
    if (!isGroup && outcome !== "failed") tally.counts[outcome]++
    ;[lastDepth, commented] = [depth, undefined]
    if (depth === 0) plan.after(outcome === "failed")
  }

  const readComment = (text: string): void => {
    comment = text
    if (/^(?:tests|pass|fail|Looks like you) /.test(text)) commented = undefined
    if (commented !== undefined) readBatsPlace(commented.say(text), text)
    if (/^\w*Error\b/.test(text)) crash.say(text)
    else if (/^suites \d+$/.test(text)) tally.hidesExits = true
    else if (/^pass \d+$/.test(text) && tally.hidesExits) {
      // A group without tests has an `ok` line too, so Node's own count is the better one.
      passedBefore = tally.counts.passed = passedBefore + Number(text.slice("pass ".length))
    }
  }

  const readLine = (text: string): void => {
    endPoint()
    const subtest = SUBTEST.exec(text)
    const result = POINT.exec(text)
    const planned = PLAN.exec(text)?.[1]
    if (subtest || planned !== undefined) commented = undefined
    if (subtest) subtests[Math.min((subtest[1]?.length ?? 0) >> 2, MOST_DEPTH)] = plainName(subtest[2] ?? "")
    else if (result) readPoint(text, result)
    else if (planned !== undefined) plan.plan(Number(planned))
    else if (text.startsWith("# ")) readComment(text.slice(2))
    else if (/^TAP version \d+$/.test(text)) plan.header()
    else if (text.startsWith("Bail out!")) tally.leftOut({ why: "the tests bailed out" })
    else uncaught.read(text)
  }

  return {
    line: (text) => (point && isInBlock(point, text) ? readField(point, text) : readLine(text)),
    isBusy: () => point !== undefined,
    end: () => {
      endPoint()
      if (plan.isCutShort && uncaught.explanation) tally.broke("", "crashed", uncaught.explanation, "The test program")
      plan.end()
    },
  }
}

/** TAP, which `node --test` prints to a pipe up to Node 22. */
export const tap: Runner = {
  name: "TAP",
  command: new RegExp(`${NODE_TEST.source}|^(?:tape?|bats)(?: |$)`),
  narrows: NODE_NARROWS,
  cue: { starts: / {0,64}(?:(?:not )?ok \d|# )|1\.\.\d|TAP version|Bail out!|Node\.js v|(?:[A-Z]\w{0,30})?Error\b/ },
  read: (tally) => {
    const uncaught = new Uncaught()
    return { stdout: readTap(tally, uncaught), stderr: readTap(tally, uncaught) }
  },
}
