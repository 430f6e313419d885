// ESLint's default format, "stylish": a file's path, its problems below it, and at last their number.
import { type Ending, Explanation, type Format, type LineReader, type Tally } from "../lines/tally.ts"
import { eslint } from "./runner.ts"

const FILE = /^\S.*\.\w+$/
const PROBLEM = /^ +(\d+):\d+ +(error|warning) +(\S.*?)(?: {2,}([\w@/-]+))?$/
const TOTALS = /^✖ \d+ problems? \((\d+) errors?, \d+ warnings?\)$/

const readEslint = (tally: Tally): LineReader => {
  let file: string | undefined
  let errors = 0

  const readProblem = ([, line, severity, message = "", rule]: RegExpExecArray): void => {
    if (severity !== "error") return
    errors++
    tally.complained(new Explanation().say(rule === undefined ? message : `${rule}: ${message}`).at(file, line))
    if (message.startsWith("Parsing error")) tally.leftOut(`ESLint checks nothing else in ${file} until it parses`)
  }

  const line = (text: string): void => {
    const problem = PROBLEM.exec(text)
    const counted = TOTALS.exec(text)?.[1]
    if (problem !== null && file !== undefined) readProblem(problem)
    else if (counted !== undefined) {
      if (Number(counted) !== errors) tally.leftOut(`${errors} of ESLint's ${counted} errors could be read`)
      tally.finish()
      file = undefined
      errors = 0
    } else if (FILE.test(text)) file = text
  }

  const end = ({ words, exitCode }: Ending): void => {
    if (exitCode === 0 && eslint.programs.includes(words[0] ?? "")) tally.finishOnce()
  }
  return { line, end, isBusy: () => false }
}

export const eslintFormat: Format = {
  name: eslint.name,
  // The paths are absolute.
  cue: { starts: /\/| {1,9}\d+:\d+ +(?:error|warning) |✖ \d+ problem/ },
  read: readEslint,
}
