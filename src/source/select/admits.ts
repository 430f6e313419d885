import * as Effect from "effect/Effect"
import { type RelPath, TOP } from "../../domain/path.ts"
import type { Found, Selection } from "../../domain/selection.ts"
import { inSlices } from "../../fs/service.ts"
import { isIgnoring } from "../../git/ignore.ts"
import type { Picks } from "./picks.ts"
import type { Bar, Rules } from "./rules.ts"

/** `doubt` is for a path that only selecting afresh can judge, or that would change the selection's facts. */
type Answer = "yes" | "no" | "doubt"

/** For a place whose files are found by walking: outside git, with ignored files, or in a submodule. */
const whenWalked = (picks: Picks, { path, isFolder }: Found, bar: Bar | undefined): Answer => {
  if (bar?.by === "git" || bar?.by === "submodule") return "no"
  if (bar?.by === "exclusion") return picks.isListedAsExcluded({ path, isFolder }) ? "no" : "doubt"
  if (!picks.isInGit) return bar === undefined || picks.includesIgnored ? "yes" : "no"
  // A new file that is ignored or hidden changes what is said about submodules and sparse checkouts.
  return isFolder || bar === undefined || (bar.by !== "sparse" && picks.owners.size === 1) ? "yes" : "doubt"
}

const whenListed = (picks: Picks, found: Found, bar: Bar | undefined, isIgnored: boolean): Answer => {
  if (bar === undefined) return "yes"
  if (bar.by === "repository") return picks.nestedRepositories.has(bar.at) ? "no" : "doubt"
  if (bar.by === "sparse") return found.isFolder ? "yes" : "doubt"
  if (bar.by !== "exclusion" || isIgnored || picks.isListedAsExcluded(found)) return "no"
  // Git lists an excluded folder's files one by one, so a new one there must be noticed too.
  return found.isFolder ? "yes" : "doubt"
}

/** A name with the replacement character may be one that is not UTF-8, and a tracked file has a mode in the index. */
const needsSelecting = ({ path, isFolder }: Found, rules: Rules): boolean =>
  path.includes("\ufffd") || (!isFolder && rules.tracks(path))

export const admitsOf =
  (picks: Picks, rules: Rules): Selection["admits"] =>
  (found) =>
    Effect.gen(function* () {
      const admitted = new Set<RelPath>()
      const isWalked = (path: RelPath): boolean => picks.includesIgnored || rules.ownerOf(path) !== TOP
      const isOpenFolder = (path: RelPath): boolean =>
        picks.wants(path) &&
        (path === TOP || picks.named.has(path) || (rules.tracks(path) && !picks.closedSubmodules.has(path)))
      const open: Array<Found> = []
      yield* inSlices(async (slices) => {
        for (const one of found) {
          if (one.isFolder && isOpenFolder(one.path)) admitted.add(one.path)
          else if (one.isFolder ? picks.reaches(one.path) : picks.covers(one.path)) open.push(one)
          if (slices.isOver()) await slices.pause()
        }
      })
      const bars = yield* rules.bars(open)
      const excluded = open.filter(({ path }) => bars.get(path)?.by === "exclusion" && !isWalked(path))
      const ignoreRules = yield* rules.ignoreRules(excluded)
      for (const one of open) {
        const bar = bars.get(one.path)
        const isIgnored = isIgnoring(ignoreRules.get(one.path))
        const answer = isWalked(one.path) ? whenWalked(picks, one, bar) : whenListed(picks, one, bar, isIgnored)
        if (answer === "yes") admitted.add(one.path)
        if (answer === "doubt" || (answer === "yes" && needsSelecting(one, rules))) picks.premises.expire()
      }
      return admitted
    })
