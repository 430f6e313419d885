import type { TestOutcome } from "../evidence.ts"
import { normalise } from "../normalise.ts"
import { Explanation, type LineReader, type OpenFailure, type Runner, type Tally } from "../tally.ts"

const SECTION = /^⎯+ (Failed Suites|Failed Tests|Unhandled Rejection|Uncaught Exception|Unhandled Error)(?: \d+)? ⎯+$/
const TEST = /^ FAIL {2}(.+?) > .+$/
const FILE = /^ FAIL {2}(.+?)(?: \[ .+ \])?$/
const FRAME = /^ ❯ (?:\S+ )?(\S+):(\d+):\d+$/
const CODE = /^ +\d+\|(.*)$/
const CARET = /^ +\| +\^+$/
const TOTALS = /^ +(Test Files|Tests) {2}(?:(\d.*) \((\d+)\)|no tests)$/
const LISTED = /^ ([✓×↓]) (.+ > .+?)(?: \d+ms)?$/
const OUTCOMES: Readonly<Record<string, TestOutcome>> = { "✓": "passed", "×": "failed" }

const sumOf = (counts: string): number => counts.split("|").reduce((sum, part) => sum + Number.parseInt(part, 10), 0)

/** Totals come on stdout and failures on stderr, so only their order tells which start a failure belongs to. */
interface Rounds {
  readonly failing: Array<number>
  readonly failures: Array<Array<OpenFailure>>
}

const readVitest = (tally: Tally, rounds: Rounds): LineReader => {
  let section = ""
  // Tests that failed with the same error are listed together, above it.
  let listed: Array<OpenFailure> = []
  let error = new Explanation()
  let isInMessage = true
  let code = ""

  const endError = (divider: string): void => {
    if (listed.length > 0 && divider.includes("[1/")) rounds.failures.push([])
    rounds.failures.at(-1)?.push(...listed)
    ;[listed, error, isInMessage] = [[], new Explanation(), true]
  }

  /** Below the message come the stack and some code, of which only the line above the caret counts. */
  const readError = (text: string): void => {
    isInMessage &&= !text.startsWith(" ❯ ")
    const [, file, line] = FRAME.exec(text) ?? []
    if (isInMessage) error.say(text)
    else if (CARET.test(text)) error.distinguish(code)
    else if (file !== undefined && listed[0]?.scope.endsWith(file)) error.at(file, line)
    code = CODE.exec(text)?.[1] ?? ""
  }

  const readFailure = (text: string): void => {
    if (error.reason !== "") endError("")
    const name = text.slice(" FAIL  ".length)
    const file = TEST.exec(text)?.[1]
    const failure =
      file === undefined
        ? tally.broke(FILE.exec(text)?.[1] ?? "", "failed as a whole", error)
        : tally.named(file, name, error)
    if (tally.hold()) listed.push(failure)
    if (file !== undefined && section === "Failed Suites")
      tally.leftOut({ why: `${name} failed as a whole`, only: file })
  }

  const readTotals = (what: string, counts: string, total: number): void => {
    if (sumOf(counts) < total) tally.leftOut({ why: "Vitest stopped early" })
    section = ""
    if (what === "Tests") {
      tally.count(counts)
      tally.finish()
    } else if (counts.includes("failed") && tally.hold()) rounds.failing.push(tally.rounds)
  }

  const line = (text: string): void => {
    const [, what, counts = "0", total = 0] = TOTALS.exec(text) ?? []
    const [, mark = "", title] = LISTED.exec(text) ?? []
    if (what !== undefined) readTotals(what, counts, Number(total))
    else if (text.startsWith("⎯")) {
      section = SECTION.exec(text)?.[1] ?? section
      endError(text)
    } else if (section.startsWith("Un")) {
      tally.complained("", undefined, `Unhandled error: ${normalise(text)}`)
      section = ""
    } else if (section !== "" && text.startsWith(" FAIL  ")) readFailure(text)
    else if (listed.length > 0) readError(text)
    else if (/^ +Errors {2}\d+ errors?$/.test(text)) tally.count(text)
    else if (/^ RUN {2}v\d/.test(text)) tally.start()
    else if (text.startsWith("No test files found") && text.endsWith("code 0")) tally.finish()
    else if (title !== undefined && tally.isRunning) tally.list(title, OUTCOMES[mark] ?? "skipped")
  }
  return { line, isBusy: () => listed.length > 0 || section.startsWith("Un") }
}

export const vitest: Runner = {
  name: "Vitest",
  command: /^vitest\b/,
  bails: / --bail(?![= ]0)\b/,
  cue: { starts: /⎯| (?:FAIL|RUN) {2}| [✓×↓] | {1,8}(?:Test Files|Tests|Errors) {2}|No test files found/ },
  read: (tally) => {
    const rounds: Rounds = { failing: [], failures: [] }
    const end = (): void =>
      rounds.failures.forEach((failures, at) => {
        for (const failure of failures) failure.round = rounds.failing[at] ?? 0
      })
    return { stdout: readVitest(tally, rounds), stderr: { ...readVitest(tally, rounds), end } }
  },
}
