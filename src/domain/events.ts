import type { Phase } from "./errors.ts"
import type { Unworded } from "./notes.ts"
import type { PortPair } from "./ports.ts"
import type { SetupResult } from "./setup.ts"
import type { SyncResult } from "./sync-result.ts"
import type { Verdict } from "./verdict.ts"

export interface Progress {
  readonly phase: Phase
  /** One line for people, such as `uploading 12.5 of 80 MB`. */
  readonly message: string
  readonly doneMB?: number
  readonly totalMB?: number
}

/** The user's own files, or the baseline's. */
export type TreeName = "mine" | "baseline"

export type StreamName = "stdout" | "stderr"

export interface OutputChunk {
  readonly tree: TreeName
  readonly stream: StreamName
  readonly bytes: Buffer
  /** The set-up step that printed it, if the command itself did not. */
  readonly step?: string
}

export interface CommandStart {
  readonly tree: TreeName
  readonly jobId: string
  readonly cmd: string
  /** The same line, if it is a set-up step's. */
  readonly step?: string
  /** The box's id. */
  readonly box: string
  /** Where the command runs: relative to the root, and as an absolute path on the box. */
  readonly cwd: string
  readonly remotePath: string
}

/** One result of a check. A failure that does not count against the change is `skipped`. */
export interface JudgedTest {
  readonly suite: string
  readonly name: string
  readonly outcome: "passed" | "failed" | "skipped"
  /** Where it failed, counted from the repository's top. */
  readonly file?: string | undefined
  readonly line?: number | undefined
  readonly message?: string | undefined
}

/** What an operation tells its caller while it works. In a group, `box` is the one that it is about. */
export type CallEvent = BoxEvent & { readonly box?: string }

type BoxEvent =
  /** It holds until the next one. With `isTimed`, each report adds how long that has been. */
  | { readonly type: "progress"; readonly progress: Progress; readonly isTimed?: boolean }
  /** A long operation goes on to its next part. */
  | { readonly type: "stage"; readonly message: string }
  | { readonly type: "started"; readonly start: CommandStart }
  | { readonly type: "output"; readonly chunk: OutputChunk }
  | { readonly type: "forwarded"; readonly ports: ReadonlyArray<PortPair> }
  /** A connection to a forwarded port was turned away. This may come long after the call has returned. */
  | { readonly type: "notForwarded"; readonly pair: PortPair; readonly message: string }
  | { readonly type: "prepared"; readonly result: Unworded<SetupResult> }
  /** A check that was asked for `junit` has a verdict. */
  | { readonly type: "judged"; readonly verdict: Verdict; readonly tests: ReadonlyArray<JudgedTest> }
  /** A sync is over, and a command follows. */
  | { readonly type: "synced"; readonly result: Unworded<SyncResult> }
