import type { CheckResult, Culprit } from "../../../domain/check.ts"
import { printable } from "../../../domain/text.ts"
import { paragraph, type Style } from "../style.ts"
import { culpritTitle, hunkPlace, type Item, partialText, sectionsOf, totalsText } from "./check.ts"
import { baselineOutput, verdictText } from "./exec.ts"
import { duration, notes, onBox } from "./parts.ts"

/** Of each section, and of each message. `--json` has more. */
const MOST_ITEMS = 10
const MOST_MESSAGE_LINES = 8

const indented = (lines: ReadonlyArray<string>): Array<string> => lines.map((line) => `  ${line}`)

const linesOf = (text: string): Array<string> => text.split("\n").map((line) => printable(line.replaceAll("\t", "  ")))

const culpritText = (culprit: Culprit, style: Style): Array<string> => {
  const painted = (line: string): string =>
    (line[0] === "+" ? style.good : line[0] === "-" ? style.bad : style.dim)(line)
  return [
    `${culpritTitle(culprit)}:`,
    ...culprit.hunks.flatMap((hunk) =>
      indented([style.bold(printable(hunkPlace(hunk))), ...linesOf(hunk.diff).map(painted)]),
    ),
  ]
}

const itemsText = (items: ReadonlyArray<Item>, style: Style): Array<string> => {
  const shown = items.slice(0, MOST_ITEMS).flatMap(({ name, aside, message, culprit }, at) => {
    const isRepeat = JSON.stringify(culprit?.hunks) === JSON.stringify(items[at - 1]?.culprit?.hunks)
    return [
      printable(name) + (aside ? style.dim(`  (${printable(aside)})`) : ""),
      ...indented(message ? linesOf(message).slice(0, MOST_MESSAGE_LINES) : []),
      ...indented(culprit === undefined ? [] : isRepeat ? ["It has the same cause."] : culpritText(culprit, style)),
    ]
  })
  return indented(items.length > MOST_ITEMS ? [...shown, style.dim(`and ${items.length - MOST_ITEMS} more`)] : shown)
}

const summary = (result: CheckResult): string => {
  const { exec, base, cmd } = result
  if (exec === undefined) return `"${cmd}" was not run.`
  const ending = exec.timedOut ? "timed out" : (totalsText(result) ?? `exit code ${exec.exitCode}`)
  const against =
    base &&
    ` Compared with ${base.revision} (${base.commitSha.slice(0, 10)}${base.isRemembered ? ", remembered" : ""}).`
  return `${cmd}: ${ending}, in ${duration(exec.durationMs)}.${against ?? ""}`
}

/** It ends with what matters most, since that is what stays on the screen. */
export const checkText = (result: CheckResult, box: string, style: Style): Array<string> => {
  const { exec } = result
  const others = result.notes?.filter((_, at) => result.noteCodes?.[at] !== "read-doubts") ?? []
  return [
    `${onBox(box, style)} ${printable(summary(result))}`,
    ...(exec ? baselineOutput(exec, style) : []),
    ...sectionsOf(result).flatMap(({ title, tone, items }) => [style[tone](`${title}:`), ...itemsText(items, style)]),
    ...notes([...(exec?.notes ?? []), ...others], style),
    ...(result.warning?.split("\n") ?? []).map((warning) => paragraph(style.bad("warning:"), warning, style)),
    ...verdictText(result, style, partialText(result)),
  ]
}
