import type { TestOutcome } from "../evidence.ts"
import { type Explanation, eachStream, type LineReader, type Runner, type Tally } from "../tally.ts"

const FILE = /^ ?(FAIL|PASS) +(?:\.\/)?(.+?)(?: \([\d.]+ m?s(?:, \d+ MB heap size)?\)| \(\d+ MB heap size\))?$/
/** Vitest starts a line with FAIL too. */
const VITEST_ENTRY = / > | \[ .+ \]$/
const LISTED = /^((?: {2}){1,16})(?:([✓✕○✎]) (?:skipped |todo )?)?(\S.*?)(?: \(\d+ m?s\))?$/
const HEADING = /^ {2}● (.+)$/
const FAILING_CODE = /^ +> *\d+ \|(.*)$/
const CODE_OR_STACK = /^ +(?:>? *\d+ \||at )/
const FRAME = /^ +at (?:.* \()?(.+?):(\d+):\d+\)?$/
const OUTCOMES: Readonly<Record<string, TestOutcome>> = { "✓": "passed", "✕": "failed" }

const readJest = (tally: Tally): LineReader => {
  let file: string | undefined
  let current: Explanation | undefined
  /** The groups above the next test, while a file's tests are being listed. */
  let groups: Array<string> | undefined
  let isInMessage = false
  let isRepeating = false
  let hasFileFailed = false

  const readListed = (open: Array<string>, text: string): void => {
    const [, indent = "", mark, name] = LISTED.exec(text) ?? []
    open.splice(indent.length / 2 - 1)
    if (name === undefined) groups = undefined
    else if (mark === undefined) open.push(name)
    else tally.list([file, ...open, name].join(" > "), OUTCOMES[mark] ?? "skipped")
  }

  const readHeading = (scope: string, heading: string): void => {
    const name = `${scope} > ${heading.replaceAll(" › ", " > ")}`
    groups = current = undefined
    isInMessage = true
    if (heading === "Test suite failed to run") current = tally.broke(scope, "failed as a whole").explanation
    else if (heading !== "Console" && hasFileFailed) current = tally.named(scope, name).explanation
  }

  const readMessage = (explanation: Explanation, text: string): void => {
    isInMessage &&= !CODE_OR_STACK.test(text)
    const [, path, line] = FRAME.exec(text) ?? []
    if (isInMessage) explanation.say(text)
    else if (path === undefined) explanation.distinguish(FAILING_CODE.exec(text)?.[1] ?? "")
    else if (path === file) explanation.at(path, line)
  }

  const line = (text: string): void => {
    if (text.startsWith("Test Suites: ")) {
      if (/ \d+ of \d+ total/.test(text) && text.includes("failed")) {
        const [skipped = 0, ran = 0, total = 0] = [/(\d+) skipped/, /(\d+) of/, /(\d+) total/].map((pattern) =>
          Number(pattern.exec(text)?.[1] ?? 0),
        )
        if (skipped + ran < total) tally.leftOut({ why: "Jest stopped early" })
      }
      file = groups = current = undefined
      isRepeating = false
    } else if (/^Tests: +\d.* total$/.test(text)) {
      tally.count(text)
      tally.finish()
    } else if (/^No tests found(?:, exiting| related)/.test(text)) tally.finish()
    else if (/^ {2}● +process\.exit called with/.test(text)) tally.isRunning = true
    else if (text === "Summary of all failing tests") isRepeating = true
    else if (!isRepeating) {
      const [, verdict, path] = (!VITEST_ENTRY.test(text) && FILE.exec(text)) || []
      const heading = HEADING.exec(text)?.[1]
      if (path !== undefined) {
        ;[file, groups, current, hasFileFailed] = [path, [], undefined, verdict === "FAIL"]
        tally.isRunning ||= /\.[cm]?[jt]sx?$/.test(path)
      } else if (file !== undefined && heading !== undefined) readHeading(file, heading)
      else if (groups !== undefined) readListed(groups, text)
      else if (current !== undefined) readMessage(current, text)
    }
  }
  return { line, isBusy: () => (groups ?? current) !== undefined }
}

export const jest: Runner = {
  name: "Jest",
  command: /^(?:jest|react-scripts test)\b/,
  cue: { starts: / ?(?:FAIL|PASS) | {2}● |Test Suites: |Tests: |No tests found|Summary of all/ },
  read: eachStream(readJest),
}
