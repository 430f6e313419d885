import { someOf } from "../../domain/text.ts"
import { type Failure, labelOf } from "../evidence.ts"
import { MOST_REASON_LENGTH } from "../tally.ts"

export const clipped = (text: string, most = 200): string => (text.length > most ? `${text.slice(0, most)}…` : text)

const fewOf = (items: ReadonlyArray<string>, show: (item: string) => string): string =>
  someOf(items.slice(0, 3).map(show), 3, items.length)

export const someTexts = (texts: ReadonlyArray<string>, most?: number): string =>
  fewOf(texts, (text) => clipped(text, most))

export const someFailures = (failures: ReadonlyArray<Failure>): string => someTexts(failures.map(labelOf))

/** A few lines of output. */
export const quoted = (lines: ReadonlyArray<string>): string => fewOf(lines, (line) => `"${clipped(line)}"`)

/** Two reasons, from a little before where they part. */
export const contrast = (mine: string, baseline: string): string => {
  let same = 0
  while (same < mine.length && mine[same] === baseline[same]) same++
  if (same >= MOST_REASON_LENGTH) return "The messages differ far below their start."
  const from = (reason: string): string =>
    clipped(same > 100 ? `…${reason.slice(same - 60, MOST_REASON_LENGTH)}` : reason)
  return `Yours: "${from(mine)}". The baseline's: "${from(baseline)}".`
}
