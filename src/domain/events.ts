import type { Progress } from "./progress.ts"

/** The user's own files, or the baseline's. */
export type TreeName = "mine" | "baseline"

export type StreamName = "stdout" | "stderr"

export interface OutputChunk {
  readonly tree: TreeName
  readonly stream: StreamName
  readonly bytes: Buffer
}

export interface CommandStart {
  readonly tree: TreeName
  /** The box's id. */
  readonly box: string
  /** Where the command runs: relative to the root, and as an absolute path on the box. */
  readonly cwd: string
  readonly remotePath: string
}

/** What an operation tells its caller while it works. */
export type CallEvent =
  /** It holds until the next one. With `isTimed`, a front end adds how long that has been. */
  | { readonly type: "progress"; readonly progress: Progress; readonly isTimed?: boolean }
  | { readonly type: "started"; readonly start: CommandStart }
  | { readonly type: "output"; readonly chunk: OutputChunk }
