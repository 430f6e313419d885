import type { CheckResult } from "../../../domain/check.ts"
import type { RunResult } from "../../../domain/exec.ts"
import type { BoxResult, FailedBox, GroupCheckResult, GroupRunResult } from "../../../domain/group.ts"
import { plural } from "../../../domain/text.ts"
import { failure } from "../../failure.ts"
import type { Style } from "../style.ts"
import { checkText } from "./check-text.ts"
import { comparisonText, execText, verdictText } from "./exec.ts"
import { failureText, notes, onBox } from "./parts.ts"
import { changesText } from "./pull.ts"

interface GroupResult<Result> {
  readonly ok: boolean
  readonly notes?: ReadonlyArray<string> | undefined
  readonly boxes: ReadonlyArray<BoxResult<Result & { readonly ok: boolean }>>
}

const failedText = ({ id, error }: FailedBox, style: Style): Array<string> =>
  failureText(failure(error.tag, error.message), id, style)

/** Each box's text or error, and then how many are ok. */
export const groupText = <Result>(
  { ok, boxes, notes: list }: GroupResult<Result>,
  textOf: (box: Result & { readonly id: string }) => Array<string>,
  style: Style,
): Array<string> => {
  const share = `${boxes.filter((box) => box.ok).length} of ${plural(boxes.length, "box", "boxes")} ok.`
  return [
    ...boxes.flatMap((box) => ("error" in box ? failedText(box, style) : textOf(box))),
    ...notes(list, style),
    ok ? style.good(share) : `${style.bad("Failed:")} ${share}`,
  ]
}

const ranText = (box: RunResult & { readonly id: string }, style: Style): Array<string> => [
  ...changesText(box, box.id, style),
  ...(box.exec ? execText(box.exec, box.id, style) : [`${onBox(box.id, style)} The command was not run.`]),
]

export const groupRunText = (result: GroupRunResult, style: Style): Array<string> => {
  const { boxes, exec } = result
  const isJudgedTogether = boxes.every((box) => !("exec" in box) || box.exec?.verdict === undefined)
  return [
    ...groupText<RunResult>(result, (box) => ranText(box, style), style),
    ...(exec && isJudgedTogether ? [...comparisonText(exec, style), ...verdictText(exec, style)] : []),
  ]
}

const isJudged = (box: BoxResult<CheckResult | RunResult>): box is CheckResult & { readonly id: string } =>
  "verdict" in box

export const groupCheckText = (result: GroupCheckResult, style: Style): Array<string> => {
  const each = result.boxes.flatMap((box) => {
    if ("error" in box) return failedText(box, style)
    return isJudged(box) ? checkText(box, box.id, style) : ranText(box, style)
  })
  const all = plural(result.boxes.length, "box", "boxes")
  if (!result.boxes.some(isJudged)) return [...each, ...checkText(result, all, style)]
  const isNew = (text: string): boolean => !result.boxes.some((box) => isJudged(box) && box.notes?.includes(text))
  const doubts = result.doubts?.filter(({ code }) => code === "missing-box")
  return [
    ...each,
    `${onBox(all, style)} Each was judged by itself, and the worst verdict counts.`,
    ...notes(result.notes?.filter(isNew), style),
    ...verdictText({ verdict: result.verdict, doubts }, style),
  ]
}
