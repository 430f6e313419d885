import { type Explanation, eachStream, type LineReader, type Runner, type Tally } from "../tally.ts"

// With and without --pretty. An error in the options has no file.
const ERROR = /^(?:(\S.*?)(?:\((\d+),\d+\):|:(\d+):\d+ -) )?error (TS\d+): (.+)$/
const SYNTAX_ERROR = /^TS1[01]\d\d$/

const readTsc = (tally: Tally): LineReader => {
  let current: Explanation | undefined
  const line = (text: string): void => {
    const [, file, plainLine, prettyLine, code, message] = (text.includes("error TS") && ERROR.exec(text)) || []
    if (code === undefined) {
      if (text.startsWith("  ")) current?.say(text)
      else current = undefined
      return
    }
    tally.hasCounts = false
    current = tally.complained(file ?? "", plainLine ?? prettyLine, `${code}: ${message}`).explanation
    if (file === undefined) tally.leftOut({ why: "tsc could not read the project" })
    if (SYNTAX_ERROR.test(code)) tally.leftOut({ why: "tsc checks no types while there is a syntax error" })
  }
  return { line, isBusy: () => current !== undefined }
}

export const tsc: Runner = {
  name: "tsc",
  command: /^(?:vue-)?tsc\b/,
  // With --build, a project that has errors can keep those that refer to it from being checked.
  bails: / (?:-b|--build)\b/,
  isSilent: true,
  cue: { holds: ["error TS"] },
  read: eachStream(readTsc),
}
