import type { TestOutcome } from "../evidence.ts"
import { Explanation, eachStream, type LineReader, type Runner, type Tally } from "../tally.ts"

const TREE = /^((?: {2}){1,16})(?:([✔✓√-]|\d+\)) )?(\S.*?)(?: \(\d+ms\))?$/
const TOTAL = /^ {2}(\d+) (?:(passing) \(\d+\w+\)|(pending|failing))$/
const HEADING = /^ {2}(\d+)\) (.*)$/
const FRAME = /^ +at (?:(.*) \()?(.+?):(\d+):\d+\)?$/
const HOOK = /^"(?:before|after) (?:all|each)" hook\b/
const OUTCOMES: Readonly<Record<string, TestOutcome>> = { "✔": "passed", "✓": "passed", "√": "passed", "-": "skipped" }

/** One entry of the list below the totals: a line for each group, the test's name with a colon, and the error. */
class Entry {
  readonly explanation = new Explanation()
  private isInStack = false

  constructor(readonly names: Array<string>) {}

  /** Whether this line comes after it. An error without a stack, such as a timeout, has a message of one line. */
  isOver(text: string): boolean {
    if (this.isInStack) return !/^ +at |^ {2,}Caused by: /.test(text)
    return /^Error: (?:Timeout of|the \w+ .* was thrown)/.test(this.explanation.message) && !/^ +at /.test(text)
  }

  read(text: string): void {
    // Each name is indented by two more than the last, and the message by less than any.
    const isName = this.explanation.reason === "" && text.search(/\S/) === 5 + 2 * this.names.length
    const [, caller = "", file, line] = FRAME.exec(text) ?? []
    this.isInStack ||= /^ +at /.test(text)
    if (isName) this.names.push(text.trim())
    else if (!this.isInStack) this.explanation.say(text)
    else if (file !== undefined && this.explanation.place === undefined && isTestFrame(caller, file))
      // No title holds its file, so this is all that tells namesakes in two files apart.
      this.explanation.at(file, line).distinguish(`(in ${file})`)
  }
}

const isTestFrame = (caller: string, file: string): boolean =>
  !/^node:|node_modules\//.test(file) && (caller.includes("Context.") || /test|spec/i.test(file))

const readMocha = (tally: Tally): LineReader => {
  const groups: Array<string> = []
  const passed = new Set<string>()
  let entry: Entry | undefined
  /** How many entries the list has, and how many of them have begun. */
  let due = 0
  let begun = 0
  let round = 0
  let isAfterTotals = false

  const endEntry = (): void => {
    if (entry === undefined) return
    const { names, explanation } = entry
    const title = names.join(" > ").replace(/:$/, "")
    entry = undefined
    const failure = HOOK.test(names.at(-1) ?? "")
      ? tally.broke("", "failed", explanation, title)
      : tally.named("", title, explanation)
    failure.round = round
    // An error that is thrown after its test has ended makes Mocha give up, without saying so.
    if (/^Uncaught /.test(title) || (/^Uncaught /.test(explanation.message) && !wasStillRunning(title)))
      tally.leftOut({ why: "Mocha gives up after an error that is thrown outside a test" })
  }

  const wasStillRunning = (title: string): boolean => passed.size > 0 && !passed.has(title)

  const readTree = (text: string): void => {
    const [, indent = "", mark, name] = TREE.exec(text) ?? []
    const depth = indent.length / 2 - 1
    // A test's own output stands among these lines, and `node --test` uses the same marks.
    if (name === undefined || depth > groups.length || /\(\d+\.\d+ms\)$/.test(name)) return
    groups.length = depth
    if (mark === undefined) return void groups.push(name)
    const title = [...groups, name].join(" > ")
    const outcome = OUTCOMES[mark] ?? "failed"
    if (!HOOK.test(name)) tally.list(title, outcome)
    if (outcome !== "passed") return
    tally.isRunning = true
    if (passed.size < tally.tests.length) passed.add(title)
  }

  const readTotal = (count: number, what: string): void => {
    if (what === "passing") {
      endEntry()
      ;[round, isAfterTotals, due, begun, groups.length] = [tally.rounds, true, 0, 0, 0]
      tally.counts.passed += count
      tally.finish()
    } else if (isAfterTotals && what === "pending") tally.counts.skipped += count
    else if (isAfterTotals) tally.counts.failed += due = count
  }

  const line = (text: string): void => {
    const [, count, passing, other] = TOTAL.exec(text) ?? []
    const [, number, name = ""] = HEADING.exec(text) ?? []
    // Only the list's last entry ends at whatever is not part of its stack.
    if (begun === due && entry?.isOver(text)) endEntry()
    const isTotal = count !== undefined && begun === due
    isAfterTotals &&= isTotal
    if (isTotal) readTotal(Number(count), passing ?? other ?? "")
    else if (Number(number) === begun + 1 && begun < due) {
      endEntry()
      entry = new Entry([name])
      begun++
    } else if (entry !== undefined) entry.read(text)
    else readTree(text)
  }
  return { line, end: endEntry, isBusy: () => entry !== undefined || begun < due }
}

export const mocha: Runner = {
  name: "Mocha",
  command: /^_?mocha\b/,
  bails: / (?:--bail(?!=false)|-b)(?: |=|$)/,
  cue: { starts: / {2}\d+ (?:passing|pending|failing)/ },
  // Its tree of tests is only indented text.
  cueIfCalled: { starts: / {2}/ },
  read: eachStream(readMocha),
}
