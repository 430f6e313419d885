import type { StreamName } from "../../domain/events.ts"

/** stdout and stderr share this many bytes, so that a whole result fits what an MCP client shows its model. */
export const MOST_OUTPUT_BYTES = 18_000

/** The share that goes to the head. Runners put their failures and totals at the end. */
const HEAD_SHARE = 0.3

const gap = (bytes: number): string => `\n[… ${bytes} bytes left out …]\n`
const GAP = /\n\[… (\d+) bytes left out …\]\n/

/** The two ends of an output of any length. */
export class Excerpt {
  size = 0
  private head = Buffer.alloc(0)
  private tail = Buffer.alloc(0)

  add(bytes: Buffer): void {
    this.size += bytes.length
    if (this.head.length < MOST_OUTPUT_BYTES)
      this.head = Buffer.concat([this.head, bytes.subarray(0, MOST_OUTPUT_BYTES - this.head.length)])
    this.tail = Buffer.concat([this.tail, bytes.subarray(-MOST_OUTPUT_BYTES)]).subarray(-MOST_OUTPUT_BYTES)
  }

  /** Its last bytes. */
  end(most: number): string {
    // A cut may fall inside a character.
    return this.tail
      .subarray(-most)
      .toString()
      .replace(/^\uFFFD{1,3}/, "")
  }

  /** At most `most` bytes of it, and a line that says what is missing. */
  text(most: number): string {
    if (this.size <= most) return this.head.toString()
    const headBytes = Math.floor(most * HEAD_SHARE)
    // A cut may fall inside a character.
    const head = this.head.toString("utf8", 0, headBytes).replace(/\uFFFD$/, "")
    return head + gap(this.size - most) + this.end(most - headBytes)
  }
}

export type Outputs = Readonly<Record<StreamName, Excerpt>>

export const noOutputs = (): Outputs => ({ stdout: new Excerpt(), stderr: new Excerpt() })

/** Each output gets half of the room, and whatever the other leaves. */
export const bounded = (
  stdout: Excerpt,
  stderr: Excerpt,
  most = MOST_OUTPUT_BYTES,
): { stdout: string; stderr: string; truncated: boolean } => {
  const roomBeside = (other: Excerpt): number => most - Math.min(other.size, most / 2)
  return {
    stdout: stdout.text(roomBeside(stderr)),
    stderr: stderr.text(roomBeside(stdout)),
    truncated: stdout.size + stderr.size > most,
  }
}

/** A text, which may be an excerpt already, cut down to so many of its characters. */
export const shortened = (text: string, most: number): string => {
  const earlier = GAP.exec(text)
  const [before, after] = earlier
    ? [text.slice(0, earlier.index), text.slice(earlier.index + earlier[0].length)]
    : [text, text]
  const headLength = Math.floor(most * HEAD_SHARE)
  // A cut may fall inside a character.
  const head = before.slice(0, headLength).replace(/\p{Surrogate}$/u, "")
  const tail = after.slice(Math.max(0, after.length - most + headLength)).replace(/^\p{Surrogate}/u, "")
  const size = earlier ? Buffer.byteLength(before + after) + Number(earlier[1]) : Buffer.byteLength(text)
  return head + gap(size - Buffer.byteLength(head + tail)) + tail
}
