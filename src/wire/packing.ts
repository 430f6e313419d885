import { promisify } from "node:util"
import * as zlib from "node:zlib"
import { MB, MOST_FRAME_BYTES } from "../domain/limits.ts"

export type Codec = "brotli" | "zstd"

/** How to compress. A higher level is slower and smaller. */
export interface Packing {
  readonly codec: Codec
  readonly level: number
}

/** Below this, handing the work to another thread costs more than doing it. */
const LEAST_WORTH_A_THREAD = 32 * 1024
/** Brotli's fastest level looks no farther back than 2^18 bytes, and a window of that size stays in the cache. */
const FASTEST_WINDOW = 18
const ZSTD_LEVEL_PARAMETER = 100

type Convert = typeof zlib.brotliCompress
type ConvertSync = typeof zlib.brotliCompressSync

/** Node has had zstd since 22.15. It has Brotli's interface. */
const library = zlib as typeof zlib &
  Record<"zstdCompress" | "zstdDecompress", Convert> &
  Record<"zstdCompressSync" | "zstdDecompressSync", ConvertSync>

export const HAS_ZSTD: boolean = typeof library.zstdDecompress === "function"

const convert = (
  name: `${Codec}${"Compress" | "Decompress"}`,
  bytes: Buffer,
  options: zlib.BrotliOptions,
): Buffer | Promise<Buffer> =>
  bytes.length < LEAST_WORTH_A_THREAD
    ? library[`${name}Sync`](bytes, options)
    : promisify(library[name])(bytes, options)

const parametersOf = ({ codec, level }: Packing, size: number): Record<number, number> =>
  codec === "zstd"
    ? { [ZSTD_LEVEL_PARAMETER]: level }
    : {
        [zlib.constants.BROTLI_PARAM_QUALITY]: level,
        [zlib.constants.BROTLI_PARAM_SIZE_HINT]: size,
        ...(level === 0 && { [zlib.constants.BROTLI_PARAM_LGWIN]: FASTEST_WINDOW }),
      }

// Both ask for one output buffer, so that the thread finishes the job without waiting for the event loop.

export const pack = (bytes: Buffer, packing: Packing): Buffer | Promise<Buffer> =>
  convert(`${packing.codec}Compress`, bytes, {
    chunkSize: (Math.min(bytes.length / 2, 4 * MB) + 1024) | 0,
    params: parametersOf(packing, bytes.length),
  })

export const unpack = (bytes: Buffer, codec: Codec): Buffer | Promise<Buffer> =>
  convert(`${codec}Decompress`, bytes, {
    chunkSize: Math.min(MB + 65_536, bytes.length * 32 + 1024),
    maxOutputLength: MOST_FRAME_BYTES,
  })
