import { explain, type Failure, type Recogniser, recogniser } from "../findings.ts"

// With and without --pretty. An error in the options has no file.
const ERROR = /^(?:(\S.*?)(?:\(\d+,\d+\):|:\d+:\d+ -) )?error (TS\d+): (.+)$/
const SYNTAX_ERROR = /^TS1[01]\d\d$/

export const tsc: Recogniser = recogniser("tsc", (findings) => {
  let current: Failure | undefined
  const read = (line: string): void => {
    const [, file, code, message] = (line.includes("error TS") && ERROR.exec(line)) || []
    if (code === undefined) {
      if (line.startsWith("  ")) explain(current, line)
      else current = undefined
      return
    }
    current = findings.add(file ?? "", `${file ? `${file}: ` : ""}${code}: ${message}`)
    if (file === undefined) findings.skipped("tsc could not read the project")
    else findings.testsRan = true
    if (SYNTAX_ERROR.test(code)) findings.skipped("tsc checks no types while there is a syntax error")
  }
  return { line: read }
})
