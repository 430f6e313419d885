import type { Readable } from "node:stream"
import { NO_BYTES } from "../../wire/frames.ts"

/** No UTF-8 text holds this byte, so text is never held back as the possible start of a mark. */
const MARK_START = 0xff
const CODE_DIGITS = 3

export interface MarkedOutput {
  /** Known once all that came before the mark has been taken. There is none if the output closed without its mark. */
  readonly exitCode: Promise<number | undefined>
  /** Resolves once the output has closed, and all of it has been taken. */
  readonly closed: Promise<void>
}

/** Where the mark starts, or may start if more is to come. Else the length. */
const markIn = (bytes: Buffer, mark: Buffer): number => {
  const whole = bytes.indexOf(mark)
  if (whole !== -1) return whole
  const last = bytes.lastIndexOf(MARK_START)
  return last !== -1 && bytes.subarray(last).equals(mark.subarray(0, bytes.length - last)) ? last : bytes.length
}

/** Hands one output of a command to `take`, waiting for it each time. A mark and the exit code lie somewhere within. */
export const readMarked = (source: Readable, id: string, take: (bytes: Buffer) => unknown): MarkedOutput => {
  const mark = Buffer.concat([Buffer.of(MARK_START), Buffer.from(id)])
  const markBytes = mark.length + CODE_DIGITS
  let onCode: (code: number | undefined) => void = () => {}
  const exitCode = new Promise<number | undefined>((resolve) => {
    onCode = resolve
  })
  const read = async (): Promise<void> => {
    let held = NO_BYTES
    let isPastMark = false
    for await (const chunk of source as AsyncIterable<Buffer>) {
      const bytes = held.length === 0 ? chunk : Buffer.concat([held, chunk])
      const end = isPastMark ? bytes.length : markIn(bytes, mark)
      held = bytes.subarray(end)
      if (end > 0) await take(bytes.subarray(0, end))
      if (held.length < markBytes) continue
      isPastMark = true
      onCode(Number(held.toString("latin1", mark.length, markBytes)))
      if (held.length > markBytes) await take(held.subarray(markBytes))
      held = NO_BYTES
    }
    if (held.length > 0) await take(held)
  }
  const onClose = (): void => onCode(undefined)
  return { exitCode, closed: read().then(onClose, onClose) }
}
