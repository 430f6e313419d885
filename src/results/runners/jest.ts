import { explain, type Failure, type Recogniser, recogniser } from "../findings.ts"

const FILE = /^ ?(FAIL|PASS) +(?:\.\/)?(.+?)(?: \([\d.]+ m?s(?:, \d+ MB heap size)?\)| \(\d+ MB heap size\))?$/
const HEADING = /^ {2}● (.+)$/
const FAILING_CODE = /^ +> *\d+ \|(.*)$/
const CODE_OR_STACK = /^ +(?:>? *\d+ \||at )/

export const jest: Recogniser = recogniser("Jest", (findings) => {
  let failedFile: string | undefined
  let current: Failure | undefined
  let isInMessage = false
  let [isRunning, isRepeating] = [false, false]
  const read = (line: string): void => {
    if (line.startsWith("Test Suites: ")) {
      if (/ \d+ of \d+ total/.test(line) && line.includes("failed") && !line.includes("skipped"))
        findings.skipped("Jest stopped early")
      failedFile = current = undefined
      isRunning = isRepeating = false
    } else if (/^Tests: +\d.* total$/.test(line)) findings.totals(line)
    else if (line === "Summary of all failing tests") isRepeating = true
    if (isRepeating) return

    const file = FILE.exec(line)
    isRunning ||= file !== null
    if (file) failedFile = file[1] === "FAIL" ? file[2] : undefined
    if (failedFile === undefined) return
    const name = HEADING.exec(line)?.[1]
    isInMessage = name !== undefined || (isInMessage && !CODE_OR_STACK.test(line))
    if (file || name === "Console") current = undefined
    else if (name === "Test suite failed to run") current = findings.broke(failedFile, "failed as a whole")
    else if (name !== undefined) current = findings.failed(failedFile, name.replaceAll(" › ", " > "))
    else explain(current, isInMessage ? line : (FAILING_CODE.exec(line)?.[1] ?? ""))
  }
  return { line: read, end: () => isRunning && findings.skipped("Jest did not finish") }
})
