import type { TestOutcome } from "../events.ts"
import { Explanation, type Format, type LineReader, type Tally } from "../lines/tally.ts"
import { ctest } from "./runner.ts"

/** A try that `--repeat` follows with another has no count. */
const RESULT = /^ *(?:\d+\/(\d+))? +Test +#(\d+): (.+) \.+(?: {3}|\*{3})(\S.*?)(?: +[\d.]+ sec)?$/
const START = /^ +Start +\d+: |^test \d+$/
const TOTALS = /^\d+% tests passed(?:, \d+ tests? failed)? out of \d+$/
/** With -V, each line of a test's output comes behind its number, and before its result. */
const VERBOSE = /^(\d+): (.*)$/
const PREAMBLE = /^(?:Test command: |Working Directory: |Test timeout computed|Environment variables:)/
/** A test is often a whole suite. What it says of its passing parts and its totals is no part of how it failed. */
const PROGRESS =
  /^\[(?: RUN| +OK|[=-]{10}| +PASSED| +SKIPPED)|^Running main\(\)|^ok\b|^1\.\.\d|^(?:\[doctest\] )?(?:test cases|assertions): |^Randomness seeded|^Running \d+ test|^[-=~.]+$|[: ](?:PASS(?:ED)?|ok|OK)$/
const PLACE = /^(\S+\.\w+)[:(](\d+)\)?:/
/** Past it, fewer tests are seen than were planned. */
const MOST_HELD = 50_000

const outcomeOf = (status: string): TestOutcome =>
  status === "Passed" ? "passed" : /^Skipped|\(Disabled\)/.test(status) ? "skipped" : "failed"

interface Result {
  readonly name: string
  readonly outcome: TestOutcome
  readonly explanation: Explanation
}

const readCtest = (tally: Tally): LineReader => {
  /** By number. A later try takes the place of an earlier one. */
  const results = new Map<string, Result>()
  const verbose = new Map<string, Explanation>()
  let current: Explanation | undefined
  let planned = 0

  const explain = (explanation: Explanation, text: string): void => {
    const [, file, line] = PLACE.exec(text) ?? []
    if (!PROGRESS.test(text)) explanation.say(text).at(file, line)
  }

  const report = (): void => {
    // Tests that run in parallel end in any order.
    for (const [, { name, outcome, explanation }] of [...results].sort(([a], [b]) => Number(a) - Number(b)))
      tally.tested({ scope: "", name }, outcome, explanation)
    if (results.size < planned) tally.leftOut(`CTest ran ${results.size} of its ${planned} tests`)
    results.clear()
    verbose.clear()
    planned = 0
  }

  const readResult = ([, total, number = "", name = "", status = ""]: RegExpExecArray): void => {
    const outcome = outcomeOf(status)
    const explanation = verbose.get(number) ?? new Explanation()
    verbose.delete(number)
    if (outcome === "failed" && status !== "Failed") explanation.say(status)
    if (results.size < MOST_HELD) results.set(number, { name, outcome, explanation })
    current = outcome === "failed" ? explanation : undefined
    planned = Math.max(planned, Number(total ?? 0))
    tally.isRunning = true
  }

  const readVerbose = (number: string, text: string): void => {
    if (!verbose.has(number) && verbose.size < MOST_HELD) verbose.set(number, new Explanation())
    const explanation = verbose.get(number)
    if (explanation !== undefined && !PREAMBLE.test(text)) explain(explanation, text)
  }

  const line = (text: string): void => {
    const result = RESULT.exec(text)
    const totals = TOTALS.exec(text)
    const [, number, said = ""] = (tally.isRunning && VERBOSE.exec(text)) || []
    // A test that runs beside a failed one goes on printing.
    const isVerbose = number !== undefined && (current === undefined || verbose.has(number))
    if (result !== null) readResult(result)
    else if (totals !== null || text === "No tests were found!!!") {
      current = undefined
      report()
      tally.finish()
    } else if (START.test(text)) {
      current = undefined
      tally.isRunning ||= /^ {4,}Start/.test(text)
    } else if (isVerbose) readVerbose(number, said)
    else if (current !== undefined) explain(current, text)
  }
  return { line, end: report, isBusy: () => current !== undefined }
}

export const ctestFormat: Format = {
  name: ctest.name,
  cue: { starts: /[ \d/]{0,16} Test +#\d| {4,16}Start +\d|\d+% tests passed|No tests were found!!!|\d+: / },
  quotesOthers: true,
  read: readCtest,
}
