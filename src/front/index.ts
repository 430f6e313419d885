import type * as Effect from "effect/Effect"
import type {
  BuildResult,
  CheckResult,
  ExecOptions,
  ExecResult,
  ForwardOptions,
  GroupCheckResult,
  GroupRunResult,
  MayGoOn,
  Options,
  RunOptions,
  RunResult,
} from "./api.ts"
import {
  forward as forwardOperation,
  listBoxes as listBoxesOperation,
  listDests as listDestsOperation,
  removeBox as removeBoxOperation,
  removeDest as removeDestOperation,
  stopBox as stopBoxOperation,
} from "./operations/boxes.ts"
import { check as checkOperation, doctor as doctorOperation } from "./operations/check.ts"
import * as Exec from "./operations/exec.ts"
import { pull as pullOperation } from "./operations/pull.ts"
import { run as runOperation } from "./operations/run.ts"
import {
  allow as allowOperation,
  build as buildOperation,
  init as initOperation,
  useBox as useBoxOperation,
} from "./operations/setup.ts"
import { sync as syncOperation, why as whyOperation } from "./operations/sync.ts"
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

/** The same, for an operation that gives `Ended` unless its request lets the work go on. */
type PublicWaitable<Operation, Settings, Ended> = Operation extends (
  request: infer Request,
) => Effect.Effect<infer Result, infer E, infer R>
  ? {
      (request: Request & MayGoOn, options?: Settings): Effect.Effect<Result, E, R>
      (request: Request, options?: Settings): Effect.Effect<Ended, E, R>
    }
  : never

/** Makes a folder on a box hold the selected files. `ok: true` means that it does. */
export const sync: Public<typeof syncOperation, Options> = syncOperation

/** Runs a shell line on a box. A command that fails is a result with `ok: false`, not an error. */
export const exec = Exec.exec as PublicWaitable<typeof Exec.exec, ExecOptions, ExecResult>

/** Syncs, and then runs a shell line in dest. With `baseline`, it compares the two trees' failures. */
export const run = runOperation as PublicWaitable<typeof runOperation, RunOptions, RunResult | GroupRunResult>

/** Tells whether a change is good: it tests it, and tells new failures from old and flaky ones. */
export const check = checkOperation as PublicWaitable<typeof checkOperation, RunOptions, CheckResult | GroupCheckResult>

/** Copies a file, or a folder's contents, back from a box. */
export const pull: Public<typeof pullOperation, Options> = pullOperation

/** Has ports of this machine's loopback lead to ports of a box, until the layer is released. */
export const forward: Public<typeof forwardOperation, ForwardOptions> = forwardOperation

/** Syncs on every change until the stream is stopped. With `cmd`, it reruns that after each change. */
export const watch: Public<typeof watchOperation, ExecOptions> = watchOperation

/** Tells whether a sync would send each path, and the rule that decides. */
export const why: Public<typeof whyOperation, Options> = whyOperation

/** Lists the commands that run, or ran, on a box, and the work that `waitSec` left going on. */
export const listJobs: Public<typeof Exec.listJobs, Options> = Exec.listJobs

/** Reads a job's output. `onOutput` gets all of it. */
export const jobLogs: Public<typeof Exec.jobLogs, ExecOptions> = Exec.jobLogs

/** Waits for a job's end, and gives the result that its own call would have given. */
export const waitForJob: Public<typeof Exec.waitForJob, ExecOptions> = Exec.waitForJob

/** Ends a job and all that it started. */
export const stopJob: Public<typeof Exec.stopJob, Options> = Exec.stopJob

/** Runs an install or a build in a folder on a box, unless its output is there or in the cache. */
export const build = buildOperation as PublicWaitable<typeof buildOperation, ExecOptions, BuildResult>

/** Writes a `boxsync.json` from the checkout's manifests or, with `agent`, that agent's settings. */
export const init: Public<typeof initOperation, Options> = initOperation

/** Stores the user's consent to the `include` and `git` that `boxsync.json` now has. */
export const allow: Public<typeof allowOperation, Options> = allowOperation

/** Makes a named box a checkout's default. */
export const useBox: Public<typeof useBoxOperation, Options> = useBoxOperation

/** Tells what `check` would do, and what is in its way. It syncs, and runs none of the project's code. */
export const doctor: Public<typeof doctorOperation, Options> = doctorOperation

/** Lists the named boxes, and the containers that boxsync has made. */
export const listBoxes: Public<typeof listBoxesOperation, Options> = listBoxesOperation

/** Ends a container that boxsync started, with its jobs. Its volume stays. */
export const stopBox: Public<typeof stopBoxOperation, Options> = stopBoxOperation

/** Forgets a name, or deletes a container's volume. Work that only the box has needs `force`. */
export const removeBox: Public<typeof removeBoxOperation, Options> = removeBoxOperation

/** Lists the folders that syncs have made on a box. */
export const listDests: Public<typeof listDestsOperation, Options> = listDestsOperation

/** Removes a dest, with its baseline, jobs and state. Work that only the box has needs `force`. */
export const removeDest: Public<typeof removeDestOperation, Options> = removeDestOperation
