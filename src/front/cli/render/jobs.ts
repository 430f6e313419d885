import type { ExecResult } from "../../../domain/exec.ts"
import type { JobList, JobSummary, StoppedJob, UnfinishedResult } from "../../../domain/jobs.ts"
import { printable } from "../../../domain/text.ts"
import { termsOf } from "../../../domain/voice.ts"
import { paragraph, type Style } from "../style.ts"
import { execText } from "./exec.ts"
import { duration, notes, onBox } from "./parts.ts"

const stateOf = ({ running, lost, exitCode }: JobSummary): string =>
  running ? "running" : lost ? "lost" : `exit ${exitCode}`

const ageOf = ({ ageSec }: JobSummary): string => {
  const [seconds, unit] = (
    [
      [86_400, "d"],
      [3600, "h"],
      [60, "min"],
    ] as const
  ).find(([size]) => ageSec >= size) ?? [1, "s"]
  return `${Math.floor(ageSec / seconds)} ${unit} ago`
}

export const jobListText = ({ jobs, older }: JobList, style: Style): Array<string> => {
  if (jobs.length === 0) return ["No jobs."]
  const cells = jobs.map((job) =>
    [job.jobId, stateOf(job), ageOf(job), job.cwd, job.cmd.replace(/\s+/g, " ")].map(printable),
  )
  const rows = [["JOB", "STATE", "STARTED", "FOLDER", "COMMAND"], ...cells]
  const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0))
  const widths = [0, 1, 2, 3].map(widthOf)
  const [head = "", ...lines] = rows.map((row) => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join("  "))
  return [style.dim(head), ...lines, ...(older ? [style.dim(`and ${older} older: add --all`)] : [])]
}

export const stoppedText = (job: StoppedJob, box: string, style: Style): Array<string> => [
  `${onBox(box, style)} Job ${job.jobId} is not running any more (${stateOf(job)}).`,
  ...notes(job.notes, style),
]

const unfinishedText = (result: UnfinishedResult, box: string, style: Style): Array<string> => {
  const { ok, running, jobId, warning } = result
  const state = running
    ? `${ok ? style.good("is running") : style.warn("is still going on")} after ${duration(result.durationMs)}`
    : style.bad("is lost")
  const call = (operation: "jobs logs" | "jobs stop"): string => termsOf("cli").call(operation, { jobId, id: box })
  return [
    `${onBox(box, style)} Job ${jobId} ${state}.`,
    ...(ok
      ? [`  Its output: ${call("jobs logs")}`, `  To end it:  ${call("jobs stop")}`].map((line) =>
          style.dim(printable(line)),
        )
      : []),
    ...notes(result.notes, style),
    ...(warning === undefined ? [] : [paragraph(style.bad("warning:"), warning, style)]),
  ]
}

/** What follows the output of a command that has ended, or of one that goes on. */
export const outcomeText = (result: ExecResult | UnfinishedResult, box: string, style: Style): Array<string> =>
  "exitCode" in result ? execText(result, box, style) : unfinishedText(result, box, style)

export const exitCodeOf = (result: ExecResult | UnfinishedResult): number =>
  ("exitCode" in result && result.exitCode) || (result.ok ? 0 : 1)
