import type { Wordings } from "../../domain/notes.ts"
import { toMB } from "../../domain/text.ts"

export const JOB_NOTES: Pick<
  Wordings,
  | "timed-out"
  | "needs-bash"
  | "still-running"
  | "not-ready"
  | "ended-early"
  | "job-stopped"
  | "job-lost"
  | "log-cut"
  | "left-running"
> = {
  "timed-out": [
    "The command was ended by its timeout.",
    ({ timeoutSec }, { field, set }) =>
      `The command was ended after ${timeoutSec} s. Raise ${field("timeoutSec")} if it needs longer. Start a server with ${set({ background: true })}.`,
  ],
  "needs-bash": [
    "The line uses something that bash has and sh lacks.",
    (_, { set }) => `The line ran under sh, which lacks something that it uses. Pass ${set({ shell: "bash" })}.`,
  ],
  "still-running": [
    "The call returned before its work was over.",
    ({ doing }) => `This is no result yet: the work goes on${doing ? ` (${doing})` : ""}. Collect it`,
  ],
  "not-ready": [
    "A background job was not ready when the call gave up waiting.",
    () => "The job is running, and is not ready yet. See what it prints",
  ],
  "ended-early": ["A background job ended before it was ready.", () => "The job ended before it was ready."],
  "job-stopped": ["The command was told to stop.", () => "The command was stopped before it had finished."],
  "left-running": [
    "A stop cannot reach what a plain command left behind.",
    (_, { set }) =>
      `This command left a process behind, which may still run and which a stop does not reach. End it by its id, and start it with ${set({ background: true })} next time.`,
  ],
  "job-lost": [
    "A job is gone, and recorded no end.",
    () =>
      "The job is lost: the box restarted, or the process that watched it was killed. Its result is unknown, so run it again.",
  ],
  "log-cut": [
    "A job's log lacks part of its output.",
    ({ skippedBytes }) =>
      skippedBytes > 0
        ? `The log is past its size limit, and ${toMB(skippedBytes)} MB of its middle are gone.`
        : "The log ends early, since the box's disk was nearly full.",
  ],
}
