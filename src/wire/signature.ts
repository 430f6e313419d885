import * as crypto from "node:crypto"
import { readSync } from "node:fs"
import { MB } from "../domain/limits.ts"
import type { Slices } from "../domain/slices.ts"
import { malformed } from "../domain/wire-error.ts"

// A signature is the block size (4 bytes) and the file's size (6 bytes), then each block's weak and strong sum.
const HEADER_BYTES = 10
const WEAK_BYTES = 4
const STRONG_BYTES = 10
const RECORD_BYTES = WEAK_BYTES + STRONG_BYTES
const LEAST_BLOCK = 1024
const MOST_BLOCK = 4 * MB
/** Only a file's first 256 GB are described, which bounds the memory that a signature can cost its reader. */
const MOST_SIGNED = 2 ** 16 * MOST_BLOCK

/** The weak sum is a polynomial in this odd number, modulo 2^32, so that it can roll from one byte to the next. */
export const FACTOR = 0x9e3779b1 | 0
const FACTOR_2 = Math.imul(FACTOR, FACTOR)
const FACTOR_3 = Math.imul(FACTOR_2, FACTOR)
const FACTOR_4 = Math.imul(FACTOR_3, FACTOR)

export const weakSum = (bytes: Uint8Array): number => {
  let sum = 0
  let at = 0
  // Four bytes a step, because only one of a step's products has to wait for the step before.
  for (const last = bytes.length - 3; at < last; at += 4)
    sum =
      (Math.imul(sum + (bytes[at] as number), FACTOR_4) +
        Math.imul(bytes[at + 1] as number, FACTOR_3) +
        Math.imul(bytes[at + 2] as number, FACTOR_2) +
        Math.imul(bytes[at + 3] as number, FACTOR)) |
      0
  for (; at < bytes.length; at++) sum = Math.imul(sum + (bytes[at] as number), FACTOR)
  return sum
}

/** Node has had the faster `hash` since 20.12. */
export const strongSum = (bytes: Uint8Array): string =>
  (crypto.hash?.("sha1", bytes, "binary") ?? crypto.createHash("sha1").update(bytes).digest("binary")).slice(
    0,
    STRONG_BYTES,
  )

/** The square root keeps the sum of the signature's size and an edit's cost near its least. */
const blockSizeFor = (size: number): number =>
  Math.min(MOST_BLOCK, Math.max(LEAST_BLOCK, Math.ceil(2 * Math.sqrt(size))))

/** Describes the old file to the side that has the new one. Of a file that has shrunk, it describes what is left. */
export const signatureOf = async (fd: number, fileSize: number, slices: Slices): Promise<Buffer> => {
  const size = Math.min(fileSize, MOST_SIGNED)
  const block = Buffer.allocUnsafe(blockSizeFor(size))
  const signature = Buffer.alloc(HEADER_BYTES + Math.ceil(size / block.length) * RECORD_BYTES)
  let signed = 0
  let at = HEADER_BYTES
  while (signed < size) {
    const bytes = block.subarray(0, readSync(fd, block, 0, Math.min(block.length, size - signed), signed))
    if (bytes.length === 0) break
    at = signature.writeInt32BE(weakSum(bytes), at)
    at += signature.write(strongSum(bytes), at, "binary")
    signed += bytes.length
    if (bytes.length < block.length) break
    if (slices.isOver()) await slices.pause()
  }
  signature.writeUIntBE(signed, signature.writeUInt32BE(block.length), 6)
  return signature.subarray(0, at)
}

/** A signature that has been checked. */
export interface Signature {
  readonly blockSize: number
  readonly size: number
  /** By block. The last block may be short. */
  readonly weakSums: ReadonlyArray<number>
  readonly strongSums: ReadonlyArray<string>
}

export const parseSignature = (bytes: Buffer): Signature => {
  if (bytes.length < HEADER_BYTES) throw malformed("a signature without its header")
  const blockSize = bytes.readUInt32BE(0)
  const size = bytes.readUIntBE(4, 6)
  const length = Math.ceil(size / blockSize)
  const isSound = size <= MOST_SIGNED && blockSize >= blockSizeFor(size) && blockSize <= MOST_BLOCK
  if (!isSound || bytes.length !== HEADER_BYTES + length * RECORD_BYTES)
    throw malformed("a signature whose sizes do not add up")
  const records = Array.from({ length }, (_, block) => HEADER_BYTES + block * RECORD_BYTES)
  return {
    blockSize,
    size,
    weakSums: records.map((at) => bytes.readInt32BE(at)),
    strongSums: records.map((at) => bytes.toString("binary", at + WEAK_BYTES, at + RECORD_BYTES)),
  }
}
