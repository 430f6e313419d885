import { Explanation, type Format, type LineReader, type Tally } from "../lines/tally.ts"
import { bats } from "./runner.ts"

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
    current = outcome === "failed" ? new Explanation() : undefined
    tally.isRunning = true
    tally.tested({ scope, name }, outcome, current)
  }

  const line = (text: string): void => {
    const [, mark, name = ""] = TEST.exec(text) ?? []
    const [, failures, notRun] = TOTALS.exec(text) ?? []
    if (/^\S.*\.bats$/.test(text)) [file, current] = [text.replace(/^\.\//, ""), undefined]
    else if (file === undefined) return
    else if (mark !== undefined) readTest(file, mark, name)
    else if (failures !== undefined) {
      if (notRun !== undefined) tally.leftOut(`Bats left out ${notRun} of its tests`)
      tally.finish()
      file = current = undefined
    } else if (current !== undefined) readBatsPlace(current.say(text), text)
  }
  return { line, isBusy: () => current !== undefined }
}

/** The format that Bats has for a terminal, or with --pretty. Otherwise it prints TAP. */
export const batsFormat: Format = {
  name: bats.name,
  cue: { starts: / [✓✗-] |\d+ tests?, \d+ failure/, holds: [".bats"] },
  read: readBats,
}
