import { Readable } from "node:stream"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as Stream from "effect/Stream"
import type * as Api from "./api.ts"
import { settle } from "./failure.ts"
import {
  allow,
  build,
  check,
  doctor,
  exec,
  forward,
  init,
  jobLogs,
  listBoxes,
  listDests,
  listJobs,
  pull,
  removeBox,
  removeDest,
  run,
  stopBox,
  stopJob,
  sync,
  useBox,
  waitForJob,
  watch,
  why,
} from "./index.ts"
import { layer, type Services } from "./layer.ts"

export * from "./api.ts"

export interface Abortable {
  /** Stops the call, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal | undefined
}

/** Calls may overlap. Each rejects with one of the exported error classes. */
export interface Client {
  /** Makes a folder on a box hold the selected files. `ok: true` means that it does. */
  sync(request: Api.SyncRequest, options?: Api.Options & Abortable): Promise<Api.SyncResult | Api.GroupSyncResult>
  /** Runs a shell line on a box. A command that fails is a result with `ok: false`, not a rejection. */
  exec(
    request: Api.ExecRequest & Api.MayGoOn,
    options?: Api.ExecOptions & Abortable,
  ): Promise<Api.ExecResult | Api.UnfinishedResult>
  exec(request: Api.ExecRequest, options?: Api.ExecOptions & Abortable): Promise<Api.ExecResult>
  /** Syncs, and then runs a shell line in dest. With `baseline`, it compares the two trees' failures. */
  run(
    request: Api.RunRequest & Api.MayGoOn,
    options?: Api.RunOptions & Abortable,
  ): Promise<Api.RunResult | Api.GroupRunResult | Api.StartedRun | Api.UnfinishedResult>
  run(request: Api.RunRequest, options?: Api.RunOptions & Abortable): Promise<Api.RunResult | Api.GroupRunResult>
  /** Tells whether a change is good: it tests it, and tells new failures from old and flaky ones. */
  check(
    request: Api.CheckRequest & Api.MayGoOn,
    options?: Api.RunOptions & Abortable,
  ): Promise<Api.CheckResult | Api.GroupCheckResult | Api.UnfinishedResult>
  check(
    request: Api.CheckRequest,
    options?: Api.RunOptions & Abortable,
  ): Promise<Api.CheckResult | Api.GroupCheckResult>
  /** Copies a file, or a folder's contents, back from a box. */
  pull(request: Api.PullRequest, options?: Api.Options & Abortable): Promise<Api.PullResult>
  /** Has ports of this machine's loopback lead to ports of a box, until `close`. They do not keep the process alive. */
  forward(request: Api.ForwardRequest, options?: Api.ForwardOptions & Abortable): Promise<Api.ForwardResult>
  /** Syncs on every change while it is iterated. Leaving the loop, the signal and `close` all end it quietly. */
  watch(request: Api.WatchRequest, options?: Api.ExecOptions & Abortable): AsyncIterable<Api.WatchEvent>
  /** Tells whether a sync would send each path, and the rule that decides. */
  why(request: Api.WhyRequest, options?: Api.Options & Abortable): Promise<Api.WhyResult>
  /** Lists the commands that run, or ran, on a box, and the work that `waitSec` left going on. */
  listJobs(request: Api.ListJobsRequest, options?: Api.Options & Abortable): Promise<Api.JobList>
  /** Reads a job's output. `onOutput` gets all of it. */
  jobLogs(request: Api.JobLogsRequest, options?: Api.ExecOptions & Abortable): Promise<Api.JobLogs>
  /** Waits for a job's end, and gives the result that its own call would have given. */
  waitForJob(request: Api.WaitJobRequest, options?: Api.ExecOptions & Abortable): Promise<Api.JobResult>
  /** Ends a job and all that it started. */
  stopJob(request: Api.StopJobRequest, options?: Api.Options & Abortable): Promise<Api.StoppedJob>
  /** Runs an install or a build in a folder on a box, unless its output is there or in the cache. */
  build(
    request: Api.BuildRequest & Api.MayGoOn,
    options?: Api.ExecOptions & Abortable,
  ): Promise<Api.BuildResult | Api.UnfinishedResult>
  build(request: Api.BuildRequest, options?: Api.ExecOptions & Abortable): Promise<Api.BuildResult>
  /** Writes a `boxsync.json` from the checkout's manifests or, with `agent`, that agent's settings. */
  init(request: Api.InitRequest, options?: Api.Options & Abortable): Promise<Api.InitResult>
  /** Stores the user's consent to the `include` and `git` that `boxsync.json` now has. */
  allow(request: Api.ProjectRequest, options?: Api.Options & Abortable): Promise<Api.AllowResult>
  /** Makes a named box a checkout's default. */
  useBox(request: Api.UseBoxRequest, options?: Api.Options & Abortable): Promise<Api.UseBoxResult>
  /** Tells what `check` would do, and what is in its way. It syncs, and runs none of the project's code. */
  doctor(request: Api.DoctorRequest, options?: Api.Options & Abortable): Promise<Api.DoctorResult>
  /** Lists the named boxes, and the containers that boxsync has made. */
  listBoxes(request: Api.ListBoxesRequest, options?: Api.Options & Abortable): Promise<Api.BoxList>
  /** Ends a container that boxsync started, with its jobs. Its volume stays. */
  stopBox(request: Api.StopBoxRequest, options?: Api.Options & Abortable): Promise<Api.StoppedBox>
  /** Forgets a name, or deletes a container's volume. Work that only the box has needs `force`. */
  removeBox(request: Api.RemoveBoxRequest, options?: Api.Options & Abortable): Promise<Api.BoxChange>
  /** Lists the folders that syncs have made on a box. */
  listDests(request: Api.ListDestsRequest, options?: Api.Options & Abortable): Promise<Api.DestList>
  /** Removes a dest, with its baseline, jobs and state. Work that only the box has needs `force`. */
  removeDest(request: Api.RemoveDestRequest, options?: Api.Options & Abortable): Promise<Api.RemoveDestResult>
  /** Stops all work but background jobs, and ends all connections. */
  close(): Promise<void>
}

const closedError = (): Error => new DOMException("The boxsync client is closed.", "AbortError")

/** A client keeps connections and scans warm between calls. While idle, it does not keep the process alive. */
export const createClient = (): Client => {
  const runtime = ManagedRuntime.make(layer)
  const running = new Set<Fiber.RuntimeFiber<unknown, unknown>>()
  let closing: Promise<void> | undefined

  const start = <A, E>(effect: Effect.Effect<A, E, Services>): Fiber.RuntimeFiber<A, E> => {
    if (closing) throw closedError()
    const fiber = runtime.runFork(effect)
    running.add(fiber)
    fiber.addObserver(() => running.delete(fiber))
    return fiber
  }

  const promised =
    <Request, Options, A, E>(operation: (request: Request, options?: Options) => Effect.Effect<A, E, Services>) =>
    async (request: Request, options?: Options & Abortable): Promise<A> => {
      options?.signal?.throwIfAborted()
      const exit = await settle(start(operation(request, options)), options?.signal)
      if (Exit.isSuccess(exit)) return exit.value
      options?.signal?.throwIfAborted()
      throw Cause.isInterruptedOnly(exit.cause) ? closedError() : Cause.squash(exit.cause)
    }

  return {
    sync: promised(sync),
    exec: promised(exec),
    run: promised(run),
    check: promised(check) as Client["check"],
    pull: promised(pull),
    forward: promised(forward),
    listDests: promised(listDests),
    removeDest: promised(removeDest),
    why: promised(why),
    build: promised(build),
    init: promised(init),
    allow: promised(allow),
    useBox: promised(useBox),
    doctor: promised(doctor),
    listBoxes: promised(listBoxes),
    stopBox: promised(stopBox),
    removeBox: promised(removeBox),
    listJobs: promised(listJobs),
    jobLogs: promised(jobLogs),
    waitForJob: promised(waitForJob),
    stopJob: promised(stopJob),
    async *watch(request, options) {
      if (options?.signal?.aborted) return
      const events = new Readable({ objectMode: true, read: () => {} })
      const fiber = start(Stream.runForEach(watch(request, options), (event) => Effect.sync(() => events.push(event))))
      const ended = settle(fiber, options?.signal).finally(() => events.push(null))
      try {
        yield* events
      } finally {
        await Effect.runPromise(Fiber.interrupt(fiber))
      }
      const exit = await ended
      if (Exit.isFailure(exit) && !Cause.isInterruptedOnly(exit.cause)) throw Cause.squash(exit.cause)
    },
    close: () => {
      closing ??= Effect.runPromise(Effect.andThen(Fiber.interruptAll([...running]), runtime.disposeEffect))
      return closing
    },
  }
}
