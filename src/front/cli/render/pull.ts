import type { RunResult } from "../../../domain/exec.ts"
import type { PullResult } from "../../../domain/pull.ts"
import { plural, printable, someOf } from "../../../domain/text.ts"
import { paragraph, type Style } from "../style.ts"
import { listed, notes, onBox } from "./parts.ts"

export const pullText = (result: PullResult, box: string, style: Style): Array<string> => {
  const { receivedPaths, deletedFiles = 0, deletedPaths = [], keptPaths, dryRun } = result
  const place = printable(result.localPath)
  const share = `${result.receivedFiles} of ${plural(result.files, "file")}`
  const deleted = deletedFiles === 0 ? "" : `${dryRun ? " and delete" : ", deleted"} ${deletedFiles}`
  const headline = dryRun
    ? `${style.warn("Dry run")} for ${place}: would receive ${share}${deleted}`
    : `${style.good("Pulled")} ${place}: received ${share}${deleted}`
  return [
    `${onBox(box, style)} ${headline}`,
    ...listed(receivedPaths, result.receivedFiles, style),
    ...listed(
      deletedPaths.map((path) => `${path} (deleted)`),
      deletedFiles,
      style,
    ),
    ...(keptPaths ? [style.dim(printable(`Changed only here, and kept: ${someOf(keptPaths)}`))] : []),
    ...notes(result.notes, style),
  ]
}

/** What a command changed in dest, and what became of that. */
export const changesText = (
  { changedInDest: changed, pull, notes: list }: Pick<RunResult, "changedInDest" | "pull" | "notes">,
  box: string,
  style: Style,
): Array<string> => {
  if (pull?.ok) return [...pullText(pull, box, style), ...notes(list, style)]
  const heading = `${onBox(box, style)} The command changed ${plural(changed?.count ?? 0, "file")} on the box:`
  return [
    ...(changed ? [heading, ...listed(changed.paths, changed.count, style)] : []),
    ...(pull && "error" in pull ? [paragraph(style.bad("error:"), pull.error, style)] : []),
    ...notes(list, style),
  ]
}
