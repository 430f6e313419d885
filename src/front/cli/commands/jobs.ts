import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { ExecResult } from "../../../domain/exec.ts"
import { JobLogsRequest, ListJobsRequest, StopJobRequest, type UnfinishedResult } from "../../../domain/jobs.ts"
import { oneShotLayer } from "../../layer.ts"
import { jobLogs, listJobs, stopJob, waitForJob } from "../../operations/exec.ts"
import { type Command, command, Json } from "../command.ts"
import { exitCodeOf, jobListText, outcomeText, stoppedText } from "../render/jobs.ts"
import { notes } from "../render/parts.ts"
import { liveOptions } from "./running.ts"
import { nameBox } from "./shared.ts"

export const listCommand: Command = command({
  summary: "List the commands that run, or ran, on a box.",
  input: Schema.Struct({ ...ListJobsRequest.fields, json: Json }),
  examples: [["Find a server that you started in the background", "boxsync jobs list"]],
  run: ({ json: _, ...request }, output) =>
    Effect.gen(function* () {
      yield* nameBox(request.id, output)
      const result = yield* listJobs(request, output.call)
      output.result(result, (style) => jobListText(result, style))
      return 0
    }).pipe(Effect.provide(oneShotLayer)),
})

export const logsCommand: Command = command({
  summary: "Print a job's output.",
  details: "Its stdout goes to stdout, and its stderr to stderr. Ctrl-C leaves the job alone.",
  input: Schema.Struct({ ...JobLogsRequest.fields, json: Json }),
  arguments: ["jobId"],
  examples: [
    ["Follow a server's log", "boxsync jobs logs 5f0c2a9be1d34c77 --tail 20 --follow"],
    ["Search a long test run", "boxsync jobs logs 5f0c2a9be1d34c77 --grep FAIL"],
  ],
  run: ({ json: _, ...request }, output) =>
    Effect.gen(function* () {
      yield* nameBox(request.id, output)
      const result = yield* jobLogs(request, liveOptions(output))
      output.result(result, (style) => notes(result.notes, style), "stderr")
      return 0
    }).pipe(Effect.provide(oneShotLayer)),
})

export const waitCommand: Command = command({
  summary: "Wait for a job's end, and give its result.",
  details: "It prints the job's output, and exits with its code, or with 1 if it is lost. Ctrl-C leaves the job alone.",
  input: Schema.Struct({ ...StopJobRequest.fields, json: Json }),
  arguments: ["jobId"],
  examples: [["Collect a build that runs in the background", "boxsync jobs wait 5f0c2a9be1d34c77"]],
  run: ({ json: _, ...request }, output) =>
    Effect.gen(function* () {
      const box = yield* nameBox(request.id, output)
      // This process has started no job of its own, so the result is a command's.
      const result = (yield* waitForJob(request, liveOptions(output))) as ExecResult | UnfinishedResult
      output.result(result, (style) => outcomeText(result, box, style), "stderr")
      return exitCodeOf(result)
    }).pipe(Effect.provide(oneShotLayer)),
})

export const stopCommand: Command = command({
  summary: "End a job and all that it started.",
  details: "Its processes get TERM, and KILL 2 s later. A job that is over already stays as it is.",
  input: Schema.Struct({ ...StopJobRequest.fields, json: Json }),
  arguments: ["jobId"],
  examples: [["Stop a dev server", "boxsync jobs stop 5f0c2a9be1d34c77"]],
  run: ({ json: _, ...request }, output) =>
    Effect.gen(function* () {
      const box = yield* nameBox(request.id, output)
      const result = yield* stopJob(request, output.call)
      output.result(result, (style) => stoppedText(result, box, style))
      return 0
    }).pipe(Effect.provide(oneShotLayer)),
})
