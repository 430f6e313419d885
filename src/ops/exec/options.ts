import type { Purpose } from "../../box/service.ts"
import type { CallOptions } from "../../domain/progress.ts"

/** The user's own files, or the baseline's. */
export type TreeName = "mine" | "baseline"

export type StreamName = "stdout" | "stderr"

export interface OutputChunk {
  readonly tree: TreeName
  readonly stream: StreamName
  readonly bytes: Buffer
}

export interface Start {
  readonly tree: TreeName
  /** The box's id. */
  readonly box: string
  /** Where the command runs: relative to the root, and as an absolute path on the box. */
  readonly cwd: string
  readonly remotePath: string
}

export interface ExecOptions extends CallOptions {
  /** Called for each tree's run, before any of its output. */
  readonly onStart?: ((start: Start) => void) | undefined
  /** Gets all output as it comes. While a promise that it returns is pending, the command's output waits. */
  readonly onOutput?: ((chunk: OutputChunk) => void | Promise<void>) | undefined
  /** Without `timeoutSec`, let the command run as long as it takes. */
  readonly noDefaultTimeout?: boolean | undefined
  /** Without `cwd`, run in this folder if the box has it, else in the root. */
  readonly preferredCwd?: string | undefined
  /** Whose warm connection to borrow. Right after a sync, its own saves opening another. */
  readonly purpose?: Purpose | undefined
}
