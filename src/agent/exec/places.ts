import { statSync } from "node:fs"
import { baselineOf, child, foldersOf, type RelPath, relativeTo, shown, TOP, under } from "../../domain/path.ts"
import { ifPresent } from "../../fs/disk.ts"
import type { BaselineFound, FindBaseline, Started } from "../../wire/exec-messages.ts"
import type { Message } from "../../wire/fields.ts"
import { type Agent, Refusal } from "../context.ts"
import { realPlace } from "../place.ts"
import { readStatus } from "../status.ts"

const isFolder = (root: string, place: RelPath): boolean =>
  ifPresent(() => statSync(under(root, place)).isDirectory()) ?? false

/** The real place that a command runs in. */
export const workingFolder = (root: string, { cwd, orRoot }: { cwd: RelPath; orRoot: boolean }): RelPath => {
  const place = realPlace(root, cwd, "cwd")
  if (isFolder(root, place)) return place
  if (orRoot) return TOP
  throw new Refusal(
    "cwd",
    `cwd ${shown(cwd)} is not a folder on the box (${under(root, place)}). Sync to it first, or pass another.`,
  )
}

/** The innermost folder that a sync has filled and that is or holds `cwd`. */
export const destAround = (root: string, cwd: RelPath): Message<typeof Started>["dest"] => {
  for (const folder of new Set([cwd, ...foldersOf(cwd).reverse(), TOP])) {
    const status = readStatus(root, folder)
    if (status !== undefined) return { folder, source: status.source }
  }
  return undefined
}

const baselineAround = (root: string, cwd: RelPath): Message<typeof BaselineFound> => {
  for (const dest of [cwd, ...foldersOf(cwd).reverse()]) {
    const baseline = baselineOf(dest)
    const status = readStatus(root, baseline)
    if (!status?.isBaseline || !isFolder(root, baseline)) continue
    if (!status.isSynced || status.commitSha === undefined)
      throw new Refusal("baseline", `The last sync to the baseline ${baseline} did not succeed.`)
    const baselineCwd = child(baseline, relativeTo(dest, cwd))
    if (isFolder(root, baselineCwd))
      return { type: "baselineFound", cwd, dest, baselineCwd, commitSha: status.commitSha, ahead: status.ahead }
    throw new Refusal(
      "cwd",
      `cwd ${cwd} is new: the baseline has no ${baselineCwd} to compare with. Run in ${dest}, or without the baseline.`,
    )
  }
  throw new Refusal("baseline", `${under(root, cwd)} has no baseline: cwd must lie in a dest that was synced with one.`)
}

export const findBaseline = async ({ root, channel }: Agent, request: Message<typeof FindBaseline>): Promise<void> => {
  await channel.send(baselineAround(root, workingFolder(root, request)))
}
