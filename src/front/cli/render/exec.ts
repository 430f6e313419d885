import { stripVTControlCharacters } from "node:util"
import type { CommandStart } from "../../../domain/events.ts"
import type { ExecResult } from "../../../domain/exec.ts"
import { printable } from "../../../domain/text.ts"
import { paragraph, type Style } from "../style.ts"
import { duration, notes, onBox } from "./parts.ts"

export const startText = ({ box, remotePath, tree, cmd }: CommandStart, style: Style): Array<string> => {
  const aside = tree === "baseline" ? "  (to compare with; output not shown)" : ""
  return [`${onBox(box, style)} ${style.dim(printable(`${remotePath} $ ${cmd}${aside}`))}`]
}

/** Says so when a command runs in the box's root because the folder that matches the user's is not there. */
export const rootText = ({ cwd }: CommandStart, wanted: string | undefined, style: Style): Array<string> =>
  wanted !== undefined && cwd === "."
    ? notes([`The box has no folder ${wanted}, so this runs in its root. Pass --cwd for another place.`], style)
    : []

const ending = ({ exitCode, timedOut }: { readonly exitCode: number; readonly timedOut?: boolean }): string =>
  timedOut ? "timed out" : exitCode === 0 ? "passed" : `failed with exit code ${exitCode}`

const group = (title: string, failures: ReadonlyArray<string> = []): Array<string> =>
  failures.length === 0 ? [] : [title, ...failures.map((failure) => `  ${printable(failure)}`)]

export const comparisonText = (result: ExecResult, style: Style): Array<string> => [
  ...group(style.bad("Failing only with your change:"), result.onlyMine),
  ...(result.onlyMine?.length === 0 && result.alreadyFailing?.length ? ["Failing only with your change: none"] : []),
  ...group(style.warn("Already failing in the baseline:"), result.alreadyFailing),
  ...group(style.good("Fixed by your change:"), result.fixedByMine),
  ...group(style.warn("Failing in the baseline, and not run with your change:"), result.notRun),
]

/** A person reads no further back than this, and `--json` has more. */
const BASELINE_LINES = 10

export const baselineOutput = ({ baseline }: ExecResult, style: Style): Array<string> =>
  (["stdout", "stderr"] as const).flatMap((stream) => {
    const lines = stripVTControlCharacters(baseline?.[stream] ?? "")
      .split(/\r?\n/)
      .filter((line) => line.trim() !== "")
    return group(style.dim(`The end of the baseline's ${stream}:`), lines.slice(-BASELINE_LINES))
  })

const VERDICT_TONES = { passed: "good", "no-new-failures": "good", broken: "bad", inconclusive: "warn" } as const

/** A result's last lines. */
export const verdictText = (
  { verdict, doubts = [] }: Pick<ExecResult, "verdict" | "doubts">,
  style: Style,
  aside = "",
): Array<string> => {
  if (verdict === undefined) return []
  return [
    ...doubts.map(({ code, message }) => paragraph(style.warn(`doubt (${code}):`), message, style)),
    `Verdict: ${style[VERDICT_TONES[verdict]](verdict)}${aside}`,
  ]
}

/** What follows a command's own output. */
export const execText = (result: ExecResult, box: string, style: Style): Array<string> => {
  const { baseline, warning } = result
  const mine = (result.ok ? style.good : style.bad)(ending(result))
  const subject = result.note === undefined ? "The command" : `"${printable(result.note)}"`
  return [
    `${onBox(box, style)} ${subject} ${mine} after ${duration(result.durationMs)}.`,
    ...(baseline ? [`In the baseline, at ${printable(baseline.commitSha.slice(0, 10))}, it ${ending(baseline)}.`] : []),
    ...baselineOutput(result, style),
    ...comparisonText(result, style),
    ...notes(
      result.notes?.filter((_, at) => result.noteCodes?.[at] !== "read-doubts"),
      style,
    ),
    ...(warning === undefined ? [] : [paragraph(style.bad("warning:"), warning, style)]),
    ...verdictText(result, style),
  ]
}
