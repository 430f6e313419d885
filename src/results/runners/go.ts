import type { TestOutcome } from "../evidence.ts"
import { Explanation, eachStream, type LineReader, type Runner, type Tally } from "../tally.ts"

// What a test printed without a newline comes before these on their line.
const TEST = /(?:--- (FAIL|PASS|SKIP): (\S+) \([\d.]+s\)|=== (?:RUN|CONT|NAME) +(\S+))$/
const PACKAGE = /^(FAIL|ok {2}|\? {3})\t(\S+)(?: \[(\w+ failed)\]|\t.*)$/
const COMPILER = /^(?:vet: )?(?:\.\/)?(\S+\.go):(\d+)(?::\d+)?: (.+)$/
const PLACE = /^ +(\S+\.go):(\d+): /
const OUTCOMES: Readonly<Record<string, TestOutcome>> = { PASS: "passed", FAIL: "failed", SKIP: "skipped" }

/** Of one package. */
const MOST_LISTED = 50_000

const readGo = (tally: Tally): LineReader => {
  // A package is named only after its tests, and with -v a test's messages come before its verdict.
  const messages = new Map<string, Explanation>()
  const outcomes = new Map<string, TestOutcome>()
  let current: Explanation | undefined
  let panic: string | undefined
  let isFinished = false
  let isCompiling = false
  let isVerbose = false

  const reportTests = (scope: string): boolean => {
    const failed = [...outcomes.keys()].filter((name) => outcomes.get(name) === "failed")
    const parents = new Set(failed.map((name) => name.slice(0, Math.max(0, name.lastIndexOf("/")))))
    for (const [name, outcome] of outcomes) {
      const title = scope === "" ? name : `${scope} > ${name}`
      const explanation = messages.get(name)
      tally.list(title, outcome)
      if (outcome !== "failed") tally.counts[outcome]++
      else if (explanation?.reason || !parents.has(name)) tally.named(scope, title, explanation)
    }
    tally.release(messages.size)
    messages.clear()
    outcomes.clear()
    return failed.length > 0
  }

  const closePackage = (text: string, scope: string, stage: string | undefined): void => {
    const hasFailedTests = reportTests(scope)
    // Its packages have names of their own, so all its starts can count as one.
    tally.rounds = 1
    if (!isVerbose && !text.includes("[no test") && stage === undefined) tally.hasCounts = false
    if (text.startsWith("FAIL")) {
      if (hasFailedTests && panic?.includes("[recovered")) tally.leftOut({ why: `${scope} panicked`, only: scope })
      else if (!hasFailedTests || !isFinished)
        tally.broke(scope, stage ?? "failed as a whole", new Explanation().say(panic ?? ""))
    }
    current = panic = undefined
    isFinished = isVerbose = false
  }

  const readTest = (name: string, verdict: string | undefined): void => {
    const outcome = OUTCOMES[verdict ?? ""]
    isVerbose ||= outcome === undefined
    current = messages.get(name) ?? new Explanation()
    // With -count a test has several verdicts, and one failure is enough.
    const hasFailed = outcome === "failed" || outcomes.get(name) === "failed"
    if (outcome === undefined || hasFailed) {
      if (!messages.has(name) && tally.hold()) messages.set(name, current)
      if (hasFailed && messages.has(name)) outcomes.set(name, "failed")
    } else {
      tally.release(Number(messages.delete(name)))
      if (outcomes.size < MOST_LISTED) outcomes.set(name, outcome)
      else tally.hasCounts = false
      current = undefined
    }
  }

  const line = (text: string): void => {
    const [, verdict, ended, running] = TEST.exec(text) ?? []
    const name = ended ?? running
    const [, outcome, scope = "", stage] = PACKAGE.exec(text) ?? []
    if (name !== undefined) readTest(name, verdict)
    else if (outcome !== undefined) closePackage(text, scope, stage)
    else if (text.endsWith("FAIL") && !text.startsWith(" ")) [isFinished, current] = [true, undefined]
    else if (text.startsWith("panic: ")) {
      panic ??= text
      if (text.includes("[recovered")) current?.say(text)
      current = undefined
    } else if (text.startsWith("# ")) isCompiling = true
    // An example's message is not indented.
    else if (text.startsWith("    ") || current?.reason.startsWith("got:") || text === "got:") {
      const [, file, at] = PLACE.exec(text) ?? []
      current?.say(text).at(file, at)
    } else if (isCompiling) {
      const [, file, at, message = ""] = COMPILER.exec(text) ?? []
      if (file !== undefined) tally.complained(file, at, message)
    }
  }

  const end = (): void => {
    if (messages.size + outcomes.size > 0) tally.leftOut({ why: "go test did not reach the end of a package" })
    reportTests("")
  }
  return { line, end, isBusy: () => current !== undefined }
}

export const go: Runner = {
  name: "go test",
  command: /^go test\b/,
  bails: / --?(?:test\.)?failfast\b/,
  cue: {
    starts: /(?:ok {2}|\? {3})\t|panic: |# /,
    holds: ["--- PASS: ", "--- SKIP: ", "=== RUN ", "=== CONT ", "=== NAME ", "FAIL", ".go:"],
  },
  read: eachStream(readGo),
}
