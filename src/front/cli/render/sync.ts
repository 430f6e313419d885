import type { SyncResult, TreeResult } from "../../../domain/sync-result.ts"
import { plural, printable, someOf } from "../../../domain/text.ts"
import { paragraph, type Style } from "../style.ts"
import { listed, notes, onBox, size, sizeInMB } from "./parts.ts"

const headline = (tree: TreeResult, style: Style): string => {
  const place = printable(tree.remotePath)
  const share = `${tree.sentFiles} of ${plural(tree.files, "file")}`
  if (tree.dryRun) {
    const sent = tree.sentFiles === 0 ? share : `${share} (${sizeInMB(tree.sendMB ?? 0)})`
    return `${style.warn("Dry run")} for ${place}: would send ${sent}`
  }
  const sent =
    tree.sentFiles === 0
      ? `${plural(tree.files, "file")}, none differed`
      : `sent ${share} (${size(tree.uploadedBytes)} uploaded)`
  return `${style.good("Synced")} ${place}: ${sent}${tree.pruned ? `, deleted ${tree.pruned}` : ""}`
}

const details = (tree: TreeResult): Array<string> => [
  tree.selected,
  ...(tree.skipped.length > 0 ? [`Skipped: ${someOf(tree.skipped)}`] : []),
  ...(tree.excluded ? [`Excluded: ${someOf(tree.excluded.paths, 5, tree.excluded.count)}`] : []),
  ...(tree.largest ?? [])
    .filter(({ MB }) => MB >= 1)
    .map(({ path, MB, files }) => `Large: ${path} ${MB} MB in ${plural(files, "file")}`),
]

/** A dry run lists more stale files than the note does, so that they can be checked before a prune. */
const staleFiles = ({ dryRun, staleInDest: stale }: TreeResult, style: Style): Array<string> =>
  dryRun && stale ? ["Stale on the box:", ...listed(stale.paths, stale.count, style, stale.paths.length)] : []

const baselineText = ({ baseline }: SyncResult, box: string, style: Style): Array<string> => {
  if (baseline === undefined) return []
  const start = `${onBox(box, style)} Baseline ${printable(baseline.commit)}:`
  if ("error" in baseline) return [paragraph(`${start} ${style.bad("failed.")}`, baseline.error, style)]
  const cloned = `  Cloned (${baseline.cloneMethod}): ${printable(someOf(baseline.depsCopied))}`
  return [
    `${start} ${headline(baseline, style)}`,
    ...(baseline.depsCopied.length > 0 ? [style.dim(cloned)] : []),
    ...notes(baseline.notes, style),
  ]
}

const missingSubmodules = (tree: TreeResult, style: Style): Array<string> =>
  (tree.submodulesMissing ?? []).map(({ path, reason }) =>
    paragraph(style.warn("missing submodule:"), `${printable(path)}: ${reason}`, style),
  )

/** What was sent, and what to act on: for a sync that a command's output follows. */
export const briefSyncText = (result: SyncResult, box: string, style: Style): Array<string> => [
  `${onBox(box, style)} ${headline(result, style)}`,
  ...(result.sentFiles < result.files ? listed(result.sentPaths, result.sentFiles, style, 3) : []),
  ...missingSubmodules(result, style),
  ...notes(result.notes, style),
  ...baselineText(result, box, style),
]

export const syncText = (result: SyncResult, box: string, style: Style): Array<string> => [
  `${onBox(box, style)} ${headline(result, style)}`,
  // When everything went, the first few names tell nothing.
  ...(result.sentFiles < result.files || result.dryRun ? listed(result.sentPaths, result.sentFiles, style) : []),
  ...staleFiles(result, style),
  ...details(result).map((line) => style.dim(printable(line))),
  ...missingSubmodules(result, style),
  ...notes(result.notes, style),
  ...baselineText(result, box, style),
  ...notes(result.note === undefined ? [] : [result.note], style),
]

export const interruptedText = (box: string, style: Style): Array<string> => [
  `${onBox(box, style)} ${style.bad("NOT SYNCED:")} interrupted. Sync again before you trust the box's files.`,
]
