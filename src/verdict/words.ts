// Names and messages, at a length that a result can hold.
import { createHash } from "node:crypto"
import { someOf } from "../domain/text.ts"
import { labelOf, type Result } from "./attempt.ts"

export const MOST_MESSAGE_LENGTH = 1000

/** A reason that is longer than this ends in a digest of the rest. */
const MOST_REASON_LENGTH = 400

export const clipped = (text: string, most = 200): string => (text.length > most ? `${text.slice(0, most)}…` : text)

const fewOf = (items: ReadonlyArray<string>, show: (item: string) => string): string =>
  someOf(items.slice(0, 3).map(show), 3, items.length)

export const someTexts = (texts: ReadonlyArray<string>, most?: number): string =>
  fewOf(texts, (text) => clipped(text, most))

export const someResults = (results: ReadonlyArray<Result>): string => someTexts(results.map(labelOf))

/** A few lines of output. */
export const quoted = (lines: ReadonlyArray<string>, most?: number): string =>
  fewOf(lines, (line) => `"${clipped(line, most)}"`)

export const reasonOf = (lines: ReadonlyArray<string>): string => {
  const all = lines.filter(Boolean).join(" ")
  if (all.length <= MOST_REASON_LENGTH) return all
  return all.slice(0, MOST_REASON_LENGTH) + createHash("sha1").update(all).digest("hex").slice(0, 8)
}

/** Two reasons, from a little before where they part. */
export const contrast = (mine: string, baseline: string): string => {
  let same = 0
  while (same < mine.length && mine[same] === baseline[same]) same++
  if (same >= MOST_REASON_LENGTH) return "The messages differ far below their start."
  const from = (reason: string): string =>
    clipped(same > 100 ? `…${reason.slice(same - 60, MOST_REASON_LENGTH)}` : reason)
  return `Yours: "${from(mine)}". The baseline's: "${from(baseline)}".`
}
