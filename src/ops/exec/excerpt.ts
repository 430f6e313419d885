/** stdout and stderr share this many bytes, so that a whole result fits what an MCP client shows its model. */
export const MOST_OUTPUT_BYTES = 18_000

/** The share that goes to the head. Runners put their failures and totals at the end. */
const HEAD_SHARE = 0.3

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
    return `${head}\n[… ${this.size - most} bytes left out …]\n${this.end(most - headBytes)}`
  }
}

/** Each output gets half of the room, and whatever the other leaves. */
export const bounded = (stdout: Excerpt, stderr: Excerpt): { stdout: string; stderr: string; truncated: boolean } => {
  const roomBeside = (other: Excerpt): number => MOST_OUTPUT_BYTES - Math.min(other.size, MOST_OUTPUT_BYTES / 2)
  return {
    stdout: stdout.text(roomBeside(stderr)),
    stderr: stderr.text(roomBeside(stdout)),
    truncated: stdout.size + stderr.size > MOST_OUTPUT_BYTES,
  }
}
