import { stripVTControlCharacters } from "node:util"
import { MOST_OUTPUT_BYTES, shortened } from "../../ops/exec/excerpt.ts"

type Result = Record<string, unknown>

/** An excerpt may have been cut in the middle of a colour code. */
export const withoutColours = (text: string): string =>
  text.includes("\x1b") ? stripVTControlCharacters(text).replaceAll("\x1b", "") : text

/** A NUL costs six bytes in JSON. */
const costOf = (text: string): number => Buffer.byteLength(JSON.stringify(text))

const fitted = (text: string, room: number): string => {
  let short = text
  let length = text.length
  while (costOf(short) > room && length > 0) {
    length = Math.floor((length * room * 0.99) / costOf(short))
    short = shortened(text, length)
  }
  return short
}

/** A result for a model: it has no colour codes, and all output in it, once escaped, stays within one limit. */
export const plainResult = (result: Result): Result => {
  const outputs: Array<{ readonly holder: Result; readonly key: string; readonly text: string }> = []
  const plain = JSON.parse(JSON.stringify(result), function (this: Result, key, value) {
    if (typeof value !== "string") return value
    const text = withoutColours(value)
    if (key === "stdout" || key === "stderr") outputs.push({ holder: this, key, text })
    return text
  })
  // The short ones stay whole, and the others share what is left.
  let room = MOST_OUTPUT_BYTES
  for (const [at, { holder, key, text }] of outputs.sort((a, b) => costOf(a.text) - costOf(b.text)).entries()) {
    const short = fitted(text, room / (outputs.length - at))
    room -= costOf(short)
    holder[key] = short
    if (short !== text && "truncated" in holder) holder.truncated = true
  }
  return plain
}
