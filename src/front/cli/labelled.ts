import type { StreamName } from "../../domain/events.ts"
import { printable } from "../../domain/text.ts"

/** A longer line is passed on in pieces. */
const MOST_HELD_BYTES = 64 * 1024
const NEWLINE = Buffer.from("\n")

/** One stream of one box in a group. It lets only whole lines through, each after the box's id. */
export class LabelledLines {
  private readonly label: string
  private held = Buffer.alloc(0)

  constructor(
    readonly stream: StreamName,
    box: string,
  ) {
    this.label = Buffer.from(`[${printable(box)}] `).toString("latin1")
  }

  add(bytes: Buffer): Buffer {
    const all = Buffer.concat([this.held, bytes])
    const end = all.lastIndexOf(NEWLINE) + 1
    if (all.length - end > MOST_HELD_BYTES) return this.release(Buffer.concat([all, NEWLINE]), all.length + 1)
    return this.release(all, end)
  }

  /** The last line, if its end never came. */
  end(): Buffer {
    return this.held.length === 0 ? this.held : this.add(NEWLINE)
  }

  private release(all: Buffer, end: number): Buffer {
    this.held = Buffer.from(all.subarray(end))
    const lines = all.toString("latin1", 0, end).split("\n").slice(0, -1)
    return Buffer.from(lines.map((line) => `${this.label}${line}\n`).join(""), "latin1")
  }
}
