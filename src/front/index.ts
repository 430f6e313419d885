import type { ExecOptions, ForwardOptions, Options, RunOptions } from "./api.ts"
import {
  exec as execOperation,
  forward as forwardOperation,
  pull as pullOperation,
  run as runOperation,
  sync as syncOperation,
  why as whyOperation,
} from "./operations/operations.ts"
import { watch as watchOperation } from "./operations/watch.ts"

export { Box } from "../box/service.ts"
export { Fs } from "../fs/service.ts"
export { Git } from "../git/service.ts"
export * from "./api.ts"
export { layer } from "./layer.ts"

/** An operation without the options that only boxsync's own front ends pass. */
type Public<Operation, Settings> = Operation extends (request: infer Request) => infer Answer
  ? (request: Request, options?: Settings) => Answer
  : never

/** Makes a folder on a box hold the selected files. `ok: true` means that it does. */
export const sync: Public<typeof syncOperation, Options> = syncOperation

/** Runs a shell line on a box. A command that fails is a result with `ok: false`, not an error. */
export const exec: Public<typeof execOperation, ExecOptions> = execOperation

/** Syncs, and then runs a shell line in dest. With `baseline`, it compares the two trees' failures. */
export const run: Public<typeof runOperation, RunOptions> = runOperation

/** Copies a file, or a folder's contents, back from a box. */
export const pull: Public<typeof pullOperation, Options> = pullOperation

/** Has ports of this machine's loopback lead to ports of a box, until the layer is released. */
export const forward: Public<typeof forwardOperation, ForwardOptions> = forwardOperation

/** Syncs on every change until the stream is stopped. With `cmd`, it reruns that after each change. */
export const watch: Public<typeof watchOperation, ExecOptions> = watchOperation

/** Tells whether a sync would send each path, and the rule that decides. */
export const why: Public<typeof whyOperation, Options> = whyOperation
