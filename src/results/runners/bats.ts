import { type Explanation, eachStream, type LineReader, type Runner, type Tally } from "../tally.ts"

const TEST = /^ ([✓✗-]) (.+?)(?: \(skipped(?:: .*)?\))?(?: \[\d+\])?$/
const TOTALS =
  /^\d+ tests?, (\d+) failures?(?:, \d+ skipped)?(?:, \d+ timed out)?(?:, (\d+) not run)?(?: in \d+ seconds?)?$/
const PLACE = /\bin test file (?:\.\/)?(.+), line (\d+)\)$/

/** Takes a line of what Bats says below a failure, in either of its formats. */
export const readBatsPlace = (explanation: Explanation, text: string): void => {
  const [, file, line] = PLACE.exec(text) ?? []
  explanation.at(file, line)
}

const readBats = (tally: Tally): LineReader => {
  let file: string | undefined
  let current: Explanation | undefined

  const readTest = (scope: string, mark: string, name: string): void => {
    const outcome = mark === "✓" ? "passed" : mark === "✗" ? "failed" : "skipped"
    const title = `${scope} > ${name}`
    tally.isRunning = true
    tally.list(title, outcome)
    current = outcome === "failed" ? tally.named(scope, title).explanation : undefined
    if (outcome !== "failed") tally.counts[outcome]++
  }

  const line = (text: string): void => {
    const [, mark, name = ""] = TEST.exec(text) ?? []
    const [, failures, notRun] = TOTALS.exec(text) ?? []
    if (/^\S.*\.bats$/.test(text)) [file, current] = [text.replace(/^\.\//, ""), undefined]
    else if (file === undefined) return
    else if (mark !== undefined) readTest(file, mark, name)
    else if (failures !== undefined) {
      tally.counts.failed += Number(failures)
      if (notRun !== undefined) tally.leftOut({ why: `Bats left out ${notRun} of its tests` })
      tally.finish()
      file = current = undefined
    } else if (current !== undefined) readBatsPlace(current.say(text), text)
  }
  return { line, isBusy: () => current !== undefined }
}

/** The format that Bats has for a terminal, or with --pretty. Otherwise it prints TAP. */
export const bats: Runner = {
  name: "Bats",
  command: /^bats(?: |$)/,
  cue: { starts: / [✓✗-] |\d+ tests?, \d+ failure/, holds: [".bats"] },
  read: eachStream(readBats),
}
