// The runtime for a box with no Node: Bun, as its makers publish it on npm. scripts/pin-runtime.mjs writes the pins.
//
// Node's makers publish no program on npm. Deno's do, but Bun 1.4.5 ran the agent on less CPU than Deno 2.9.6, and it
// has builds for musl and for glibc 2.17, where Deno needs 2.27. Deno also needed its `process.stdin` replaced, which
// did not resume after a pause, and it reported reflinks on a disk that has none. When the choice was made, the agent's
// CPU time on a `dir:` box was this, by GNU `time`, as medians of five interleaved runs on the Linux source's `tools/`:
//
//                               Bun      Deno     Node 20
//   start, and run `true`       0.12 s   0.24 s   0.08 s
//   first sync of 6,116 files   0.96 s   1.50 s   1.17 s
//   a sync with no change       0.24 s   0.52 s   0.25 s
//   peak memory                 107 MB   112 MB   112 MB
import pins from "./pins.json" with { type: "json" }

/** The program is the first entry of each archive, so it starts right after one tar header. */
export const TAR_HEADER_BYTES = 512

export interface Build {
  readonly platform: string
  /** The archive's hash, in the registry's form. */
  readonly integrity: string
  readonly archiveBytes: number
  /** Of the program in the archive. */
  readonly sha256: string
  readonly bytes: number
}

export const RUNTIME_VERSION: string = pins.version

export const BUILDS: ReadonlyArray<Build> = pins.builds

export const packageOf = ({ platform }: Build): string => `@oven/bun-${platform}@${RUNTIME_VERSION}`

/** What `npm pack` calls the archive. */
export const archiveNameOf = ({ platform }: Build): string => `oven-bun-${platform}-${RUNTIME_VERSION}.tgz`
