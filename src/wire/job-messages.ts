import * as v from "valibot"
import { commandFields, exitFields, Started } from "./exec-messages.ts"
import { Count, Id, message } from "./fields.ts"

// startJob → started, output…, jobState once it is ready or has ended.
// readJob → started, output…, jobState.
// listJobs → jobList.
// stopJob → jobState.

/** A command that outlives its client. Its whole input is in the body. */
export const StartJob = message("startJob", {
  ...commandFields,
  jobId: Id,
  /** With both, both must hold. With neither, it is ready once it has started. */
  readyPort: v.optional(v.pipe(Count, v.maxValue(65_535))),
  readyLog: v.optional(v.string()),
  /** When to give up waiting. The job goes on. */
  readyWithinSec: v.optional(v.number()),
})

export const ReadJob = message("readJob", {
  jobId: Id,
  /** How long to wait for more output, unless the job ends first. */
  followSec: v.optional(v.number()),
  /** Only lines that hold this text, and only the last so many of those that are there now. */
  grep: v.optional(v.string()),
  tail: v.optional(Count),
})

export const ListJobs = message("listJobs", {})

export const StopJob = message("stopJob", { jobId: Id })

/** What is known of a job from its start. `cmd` is only the beginning of a long one. */
export const jobFields = {
  jobId: Id,
  cmd: v.string(),
  cwd: Started.entries.cwd,
  dest: Started.entries.dest,
  shell: commandFields.shell,
  timeoutSec: commandFields.timeoutSec,
  isBackground: v.boolean(),
  /** Its name, if it is a tree's service. */
  service: v.optional(v.string()),
}

const stateFields = {
  ...jobFields,
  /** `lost`: the process that watched it is gone, as after a restart, and recorded no end. */
  state: v.picklist(["running", "ended", "lost"]),
  ageMs: Count,
  exit: v.optional(v.object(exitFields)),
  isLogCut: exitFields.isLogCut,
}

export const JobState = message("jobState", { ...stateFields, isReady: v.optional(v.boolean()) })

/** The newest comes first. */
export const JobList = message("jobList", { jobs: v.array(v.object(stateFields)) })
