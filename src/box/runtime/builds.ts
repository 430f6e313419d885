// The runtime for a box with no Node: Bun, as its makers publish it on npm. scripts/pin-runtime.mjs writes the pins.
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
