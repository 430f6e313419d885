import { MB } from "../domain/limits.ts"
import { MOST_COPY_BYTES } from "./records.ts"
import { FACTOR, parseSignature, type Signature, strongSum, weakSum } from "./signature.ts"

/** The new file, in order: bytes to send, and ranges of the old file. `bytes` is valid during the call only. */
export interface DeltaOutput {
  data(bytes: Buffer): void
  copy(offset: number, length: number): void
}

/** The filter has a bit for each value of a weak sum's top 20 bits: 128 kB, which stays in the processor's cache. */
const FILTER_SHIFT = 12

/** Finds the old file's blocks at any offset of the new one, as rsync does. It holds a block and a megabyte. */
export class DeltaEncoder {
  private readonly old: Signature
  private readonly filter = new Int32Array(2 ** (32 - FILTER_SHIFT) / 32)
  private readonly weakSums: ReadonlySet<number>
  private readonly blockBySum: ReadonlyMap<string, number>
  /** What the byte that leaves the window weighs in the weak sum. */
  private readonly leavingFactor: number
  private readonly buffer: Buffer
  private filled = 0
  /** The window's start in `buffer`. Bytes from `unsent` up to it matched nothing. */
  private at = 0
  private unsent = 0
  /** The weak sum of the window one byte earlier, while rolling. */
  private sum: number | undefined
  /** No window that starts before this is tried. */
  private quietUntil = 0
  private run = { offset: 0, length: 0 }

  constructor(
    signature: Buffer,
    private readonly out: DeltaOutput,
  ) {
    this.old = parseSignature(signature)
    this.weakSums = new Set(this.old.weakSums)
    this.blockBySum = new Map(this.old.strongSums.map((sum, block) => [sum, block]))
    for (const sum of this.weakSums) {
      const bit = sum >>> FILTER_SHIFT
      this.filter[bit >>> 5] = (this.filter[bit >>> 5] as number) | (1 << bit)
    }
    this.buffer = Buffer.alloc(this.old.blockSize + MB)
    this.leavingFactor = weakSum(this.buffer.subarray(0, this.old.blockSize).fill(1, 0, 1))
  }

  push(chunk: Buffer): void {
    for (let taken = 0; taken < chunk.length; ) {
      if (this.filled === this.buffer.length) this.makeRoom()
      const count = chunk.copy(this.buffer, this.filled, taken)
      taken += count
      this.filled += count
      while (this.at + this.old.blockSize <= this.filled) this.advance()
    }
  }

  end(): void {
    const { size, blockSize, strongSums } = this.old
    const tail = size % blockSize
    const start = this.filled - tail
    if (tail > 0 && start >= this.unsent && strongSum(this.buffer.subarray(start, this.filled)) === strongSums.at(-1)) {
      this.at = start
      this.copy(size - tail, tail)
    }
    this.at = this.filled
    this.sendData()
    this.sendRun()
  }

  private advance(): void {
    if (this.sum === undefined) {
      // A match is mostly followed by another, so the weak sum is not worked out until the strong one has missed.
      if (this.copyWindow()) return
      this.sum = weakSum(this.buffer.subarray(this.at, this.at + this.old.blockSize))
    } else {
      if (!this.rollToCandidate(this.sum) || this.copyWindow()) return
      // Repetitive data can raise the same false alarm at every byte, and each one costs the hash of a block.
      this.quietUntil = this.at + (this.old.blockSize >>> 1)
    }
    this.at++
  }

  /** Moves the window until the old file has its weak sum, or the buffered bytes run out. */
  private rollToCandidate(earlier: number): boolean {
    const { buffer, filter, leavingFactor, quietUntil, weakSums } = this
    const reach = this.old.blockSize - 1
    const stop = this.filled - reach
    let sum = earlier | 0
    let at = this.at
    for (; at < stop; at++) {
      const change = (buffer[at + reach] as number) - Math.imul(buffer[at - 1] as number, leavingFactor)
      sum = Math.imul(sum + change, FACTOR)
      const bit = sum >>> FILTER_SHIFT
      if (((filter[bit >>> 5] as number) & (1 << bit)) !== 0 && at >= quietUntil && weakSums.has(sum)) break
    }
    this.sum = sum
    this.at = at
    return at < stop
  }

  private copyWindow(): boolean {
    const { blockSize, strongSums, size } = this.old
    const sum = strongSum(this.buffer.subarray(this.at, this.at + blockSize))
    const following = (this.run.offset + this.run.length) / blockSize
    // Among equal blocks, the one that continues the run keeps a repetitive file to few copies.
    const block = strongSums[following] === sum ? following : this.blockBySum.get(sum)
    if (block === undefined || (block + 1) * blockSize > size) return false
    this.copy(block * blockSize, blockSize)
    return true
  }

  private copy(offset: number, length: number): void {
    this.sendData()
    if (offset !== this.run.offset + this.run.length || this.run.length >= MOST_COPY_BYTES) this.sendRun()
    if (this.run.length === 0) this.run.offset = offset
    this.run.length += length
    this.at += length
    this.unsent = this.at
    this.sum = undefined
  }

  private sendRun(): void {
    const { offset, length } = this.run
    if (length > 0) this.out.copy(offset, length)
    this.run = { offset: offset + length, length: 0 }
  }

  private sendData(): void {
    if (this.unsent === this.at) return
    this.sendRun()
    this.out.data(this.buffer.subarray(this.unsent, this.at))
    this.unsent = this.at
  }

  /** Keeps the window, and the byte before it, which the next roll takes out of the sum. */
  private makeRoom(): void {
    this.sendData()
    const dropped = this.at - 1
    this.buffer.copyWithin(0, dropped)
    this.filled -= dropped
    this.quietUntil = Math.max(0, this.quietUntil - dropped)
    this.at = 1
    this.unsent = 1
  }
}
