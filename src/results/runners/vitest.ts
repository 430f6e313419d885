import { explain, type Failure, type Findings, type Reader, type Recogniser, recogniser } from "../findings.ts"
import { normalise } from "../normalise.ts"

const SECTION = /^⎯+ (Failed Suites|Failed Tests|Unhandled Rejection|Uncaught Exception|Unhandled Error)(?: \d+)? ⎯+$/
const TEST = /^ FAIL {2}(.+?) > (.+)$/
const FILE = /^ FAIL {2}(.+?)(?: \[ .+ \])?$/
const CODE = /^ +\d+\|(.*)$/
const CARET = /^ +\| +\^+$/
const TOTALS = /^ +(Test Files|Tests) {2}(\d.*) \((\d+)\)$/

const sumOf = (counts: string): number => counts.split("|").reduce((sum, part) => sum + Number.parseInt(part, 10), 0)

const readVitest = (findings: Findings): Reader => {
  let section = ""
  // Tests that failed with the same error are listed together, above it.
  const listed: Array<Failure> = []
  const error = { reason: "" }
  let [isInMessage, code] = [true, ""]

  const endError = (): void => {
    for (const failure of listed.splice(0)) failure.reason = error.reason
    error.reason = ""
    isInMessage = true
  }

  /** Below the message come the stack and some code, of which only the line above the caret counts. */
  const readError = (text: string): void => {
    isInMessage &&= !text.startsWith(" ❯ ")
    if (isInMessage) explain(error, text)
    else if (CARET.test(text)) explain(error, code)
    code = CODE.exec(text)?.[1] ?? ""
  }

  const readFailure = (text: string): void => {
    if (error.reason !== "") endError()
    const [, file = "", name] = TEST.exec(text) ?? FILE.exec(text) ?? []
    const failure = name === undefined ? findings.broke(file, "failed as a whole") : findings.failed(file, name)
    if (findings.hold()) listed.push(failure)
    if (name !== undefined && section === "Failed Suites")
      findings.skipped(`${name} failed as a whole`, (scope) => scope === file)
  }

  const line = (text: string): void => {
    const [, what, counts = "", total] = TOTALS.exec(text) ?? []
    if (what !== undefined) {
      if (what === "Tests") findings.totals(counts)
      if (sumOf(counts) < Number(total)) findings.skipped("Vitest stopped early")
      section = ""
    } else if (text.startsWith("⎯")) {
      section = SECTION.exec(text)?.[1] ?? section
      endError()
    } else if (section.startsWith("Un")) {
      findings.add("", `Unhandled error: ${normalise(text)}`)
      section = ""
    } else if (section !== "" && text.startsWith(" FAIL  ")) readFailure(text)
    else if (listed.length > 0) readError(text)
  }
  return { line, end: endError }
}

export const vitest: Recogniser = recogniser("Vitest", readVitest)
