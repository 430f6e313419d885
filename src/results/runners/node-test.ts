// What the two reporters of `node --test` have in common.

import type { TestOutcome } from "../evidence.ts"
import type { Explanation, Tally } from "../tally.ts"

export const NODE_TEST = /^(?:node|tsx)\b.* --test(?: |$)/

export const NODE_NARROWS = / --test-(?:name-pattern|skip-pattern|only)\b/

const FRAME = /(?:^ +(?:at )?|\()([^\s(][^(]*):(\d+):\d+\)?(?: \{)?$/

/** A file that reports no test of its own is shown as one. */
export const isFileEntry = (title: string): boolean =>
  /\.[cm]?[jt]s$/.test(title) && (title.startsWith("/") || !title.includes(" "))

export const listEntry = (tally: Tally, title: string, outcome: TestOutcome): void => {
  if (!isFileEntry(title)) tally.list(title, outcome)
  else if (outcome === "passed" && tally.hold()) tally.silentFiles.push(title)
}

/** Node prints no code, so how far into the test it failed is all that tells two like assertions apart. */
export const readFrame = (explanation: Explanation, file: string, testLine: number, text: string): void => {
  const [, path, line] = (explanation.place === undefined && FRAME.exec(text)) || []
  if (path === undefined || !`/${path}`.endsWith(`/${file}`) || Number(line) < testLine) return
  explanation.at(file, line).distinguish(`(${Number(line) - testLine} lines into the test)`)
}
