import type { TestOutcome } from "../events.ts"
import { Explanation, type Format, type LineReader, type Tally } from "../lines/tally.ts"
import { readBatsPlace } from "./bats.ts"
import { FailedPoint } from "./point.ts"
import { tap } from "./runner.ts"

const POINT = /^( *)(not )?ok (\d+)(?: -)?( .*|)$/
const SUBTEST = /^( *)# Subtest: (.*)$/
const PLAN = /^1\.\.(\d+)(?: #.*)?$/
const MOST_DEPTH = 16

const plainName = (name: string): string => (name.includes("\\") ? name.replace(/\\([#\\])/g, "$1") : name)

const depthOf = (indent = ""): number => Math.min(indent.length >> 2, MOST_DEPTH)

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
    this.hasHeader = true
    this.tally.isRunning = true
  }

  plan(count: number): void {
    if (this.planned !== undefined) this.end()
    this.planned = count
    this.tally.isRunning = true
    if (this.points > 0 || count === 0) this.end()
  }

  /** To be called before a test's line is read. Without headers, only its number tells that another stream began. */
  before(number: number): void {
    if (number === 1 && this.points > 0 && (!this.hasHeader || this.points === this.planned)) this.end()
  }

  after(hasFailed: boolean): void {
    // A lone "ok 1" may be any program's remark.
    this.tally.isRunning ||= hasFailed
    this.points++
  }

  end(): void {
    if (this.planned === this.points) this.tally.finish()
    else if (this.points > 0 || this.hasHeader || this.planned !== undefined) {
      const has = this.planned === undefined ? "no plan (1..N)" : `${this.points} of ${this.planned} planned tests`
      this.tally.leftOut(`the TAP output has ${has}`)
      this.tally.abandon()
    }
    this.planned = undefined
    this.points = 0
    this.hasHeader = false
  }
}

class TapReader implements LineReader {
  private readonly plan: Plan
  private readonly subtests: Array<string> = []
  private failed: { readonly point: FailedPoint; readonly title: string } | undefined
  /** The last failure without a block. Bats and Perl explain it in the comments below. */
  private commented: Explanation | undefined
  /** tape names a test in a comment, and its points only "should be equal". Whether this is tape shows later. */
  private comment = ""
  private isTape = false
  private lastDepth = 0
  /** The last error that was printed. Node's runner has it in a comment, before the line of a file that crashed. */
  private error = new Explanation()

  constructor(private readonly tally: Tally) {
    this.plan = new Plan(tally)
  }

  isBusy(): boolean {
    return this.failed !== undefined
  }

  line(text: string): void {
    if (this.failed?.point.holds(text)) this.failed.point.read(text)
    else this.readLine(text)
  }

  private readLine(text: string): void {
    this.endFailure()
    const subtest = SUBTEST.exec(text)
    const point = POINT.exec(text)
    const planned = PLAN.exec(text)?.[1]
    if (subtest || planned !== undefined) this.commented = undefined
    if (subtest) this.subtests[depthOf(subtest[1])] = plainName(subtest[2] ?? "")
    else if (point) this.readPoint(point)
    else if (planned !== undefined) this.plan.plan(Number(planned))
    else if (text.startsWith("# ")) this.readComment(text.slice(2))
    else if (/^TAP version \d+$/.test(text)) this.plan.header()
    else if (text.startsWith("Bail out!")) this.tally.leftOut("the tests bailed out")
    else if (/^\w*Error\b/.test(text)) this.error = new Explanation().say(text)
    else if (text.startsWith("Node.js v")) this.tally.uncaught = this.error
  }

  end(): void {
    this.endFailure()
    // tape catches no exception, so its TAP just breaks off.
    if (this.plan.isCutShort && this.tally.uncaught)
      this.tally.broke("The test program", "crashed", this.tally.uncaught)
    this.plan.end()
  }

  private enter(title: string, outcome: TestOutcome, explanation?: Explanation): void {
    const { comment } = this
    const nameOf = (): string => (this.isTape && comment !== "" ? `${comment} > ${title}` : title)
    const test = {
      scope: "",
      get name() {
        return nameOf()
      },
    }
    this.tally.tested(test, outcome, explanation)
  }

  private endFailure(): void {
    if (this.failed === undefined) return
    const { point, title } = this.failed
    this.failed = undefined
    this.isTape ||= point.fields.has("operator") && !point.fields.has("failureType")
    this.commented = point.hasFields ? undefined : point.explanation
    if (point.fields.has("exitCode")) this.tally.broke(title, "failed as a whole", this.error)
    else if (point.fields.get("failureType") !== "subtestsFailed") this.enter(title, "failed", point.explanation)
    this.error = new Explanation()
  }

  private readPoint([, indent = "", not, number, rest = ""]: RegExpExecArray): void {
    const hash = rest.indexOf(" # ")
    const name = plainName(hash === -1 ? rest.slice(1) : rest.slice(1, hash))
    const directive = hash === -1 ? "" : rest.slice(hash + 3)
    const depth = depthOf(indent)
    const outcome: TestOutcome = /^(?:todo|skip)/i.test(directive) ? "skipped" : not ? "failed" : "passed"
    const title = [...this.subtests.slice(0, depth).filter(Boolean), name || `test ${number}`].join(" > ")
    if (depth === 0) this.plan.before(Number(number))
    // Vitest gives a group's verdict first, and its tests after it in braces.
    if (/^time=\S+ \{$/.test(directive)) this.subtests[depth] = name
    else if (outcome === "failed") this.failed = { point: new FailedPoint(indent.length), title }
    else if (this.lastDepth <= depth || this.subtests[depth] !== name) this.enter(title, outcome)
    this.lastDepth = depth
    this.commented = undefined
    if (depth === 0) this.plan.after(outcome === "failed")
  }

  private readComment(text: string): void {
    this.comment = text
    this.isTape ||= /^pass {2}\d+$/.test(text)
    if (/^(?:tests|pass|fail|Looks like you) /.test(text)) this.commented = undefined
    if (this.commented !== undefined) readBatsPlace(this.commented.say(text), text)
    if (/^\w*Error\b/.test(text)) this.error.say(text)
  }
}

export const tapFormat: Format = {
  name: tap.name,
  cue: { starts: / {0,64}(?:(?:not )?ok \d|# )|1\.\.\d|TAP version|Bail out!|Node\.js v|(?:[A-Z]\w{0,30})?Error\b/ },
  read: (tally) => new TapReader(tally),
}
