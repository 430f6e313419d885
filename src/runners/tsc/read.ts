import { type Ending, Explanation, type Format, type LineReader, type Tally } from "../lines/tally.ts"
import { tsc } from "./runner.ts"

// With and without --pretty. An error in the options has no file.
const ERROR = /^(?:(\S.*?)(?:\((\d+),\d+\):|:(\d+):\d+ -) )?error (TS\d+): (.+)$/
const SYNTAX_ERROR = /^TS1[01]\d\d$/
const TOTALS = /^Found \d+ errors?\b/

const readTsc = (tally: Tally): LineReader => {
  let current: Explanation | undefined
  let hasTotals = false
  const gaps = new Set<string>()

  const line = (text: string): void => {
    const [, file, plainLine, prettyLine, code, message] = (text.includes("error TS") && ERROR.exec(text)) || []
    hasTotals ||= TOTALS.test(text)
    if (code === undefined) {
      if (text.startsWith("  ")) current?.say(text)
      else current = undefined
      return
    }
    current = new Explanation().say(`${code}: ${message}`).at(file, plainLine ?? prettyLine)
    tally.complained(current)
    if (file === undefined || file.endsWith(".json")) gaps.add("tsc could not read the project")
    if (SYNTAX_ERROR.test(code)) gaps.add("tsc checks no types while there is a syntax error")
  }

  const end = ({ words, exitCode }: Ending): void => {
    const isCalled = tsc.programs.includes(words[0] ?? "")
    if (tally.isRunning && isCalled && words.some((word) => /^(?:-b|--build)$/.test(word)))
      gaps.add("tsc --build may pass over a project that refers to one with errors (check each with tsc -p)")
    for (const why of gaps) tally.leftOut(why)
    if (tally.isRunning ? hasTotals || (isCalled && exitCode <= 2) : isCalled && exitCode === 0) tally.finishOnce()
  }
  return { line, end, isBusy: () => current !== undefined }
}

export const tscFormat: Format = {
  name: tsc.name,
  cue: { starts: /Found \d+ error/, holds: ["error TS"] },
  read: readTsc,
}
