// A report for a pull request. All that a project printed goes into code, where no markup, link or mention works.

import type { CheckResult, Culprit } from "../../../domain/check.ts"
import type { GroupCheckResult } from "../../../domain/group.ts"
import { printable } from "../../../domain/text.ts"
import { culpritTitle, hunkPlace, type Item, partialText, sectionsOf, totalsText } from "./check.ts"

/** Longer than any run of backticks in the text, so that the text cannot end it. */
const fenceFor = (text: string, least: number): string =>
  "`".repeat(Math.max(least, ...(text.match(/`+/g) ?? []).map(({ length }) => length + 1)))

const code = (text: string): string => {
  const fence = fenceFor(text, 1)
  const padding = /^[` ]|[` ]$/.test(text) ? " " : ""
  return fence + padding + printable(text) + padding + fence
}

const block = (text: string, language = "text"): Array<string> => {
  const fence = fenceFor(text, 3)
  return ["", fence + language, ...text.split("\n").map((line) => line.split("\t").map(printable).join("\t")), fence]
}

const listItem = (first: string, below: ReadonlyArray<string> = []): Array<string> => [
  `- ${first}`,
  ...below.map((line) => (line === "" ? line : `  ${line}`)),
]

const culpritLines = (culprit: Culprit): Array<string> => [
  "",
  `${culpritTitle(culprit)}:`,
  ...culprit.hunks.flatMap((hunk) => ["", code(hunkPlace(hunk)), ...block(hunk.diff, "diff")]),
]

const itemLines = ({ name, aside, message, culprit }: Item): Array<string> =>
  listItem(code(name) + (aside ? ` (${code(aside)})` : ""), [
    ...(message ? block(message) : []),
    ...(culprit ? culpritLines(culprit) : []),
  ])

const boxLines = (box: GroupCheckResult["boxes"][number]): Array<string> => {
  if ("error" in box) return listItem(`${code(box.id)}: no result`, block(box.error.message))
  const ending = box.exec === undefined ? "not run" : `exit code ${box.exec.exitCode}`
  return listItem(`${code(box.id)}: ${"verdict" in box ? box.verdict : ending}`)
}

export const checkMarkdown = (result: CheckResult & Partial<GroupCheckResult>): Array<string> => {
  const { verdict, cmd, base, exec, doubts = [] } = result
  const ending = exec === undefined ? "not run" : (totalsText(result) ?? `exit code ${exec.exitCode}`)
  const against = base ? ` Compared with ${code(base.revision)} at ${base.commitSha.slice(0, 10)}.` : ""
  const section = (title: string, lines: ReadonlyArray<string>): Array<string> =>
    lines.length === 0 ? [] : ["", `### ${title}`, "", ...lines]
  return [
    `## boxsync check: ${verdict}${partialText(result)}`,
    "",
    `${code(cmd)}: ${ending}.${against}`,
    ...section("Warning", result.warning ? block(result.warning).slice(1) : []),
    ...section(
      "Doubts",
      doubts.flatMap((doubt) => listItem(doubt.code, block(doubt.message))),
    ),
    ...sectionsOf(result)
      .toSorted((a, b) => Number(b.tone === "bad") - Number(a.tone === "bad"))
      .flatMap(({ title, items }) => section(title, items.flatMap(itemLines))),
    ...section("Boxes", result.boxes?.flatMap(boxLines) ?? []),
  ]
}
