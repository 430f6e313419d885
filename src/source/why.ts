import * as Effect from "effect/Effect"
import { type Caller, callerTerms } from "../domain/caller.ts"
import { type InvalidRequestError, refuse } from "../domain/errors.ts"
import { isWithin, type RelPath, shown, TOP } from "../domain/path.ts"
import type { SelectError, Selection } from "../domain/selection.ts"
import { plural } from "../domain/text.ts"
import type { Terms } from "../domain/voice.ts"
import { type PathExplanation, type PathRule, ruleText, type WhyRequest, type WhyResult } from "../domain/why.ts"
import { onDisk } from "../fs/service.ts"
import { isIgnoring } from "../git/ignore.ts"
import type { Findings } from "./select/facts.ts"
import { pathIn } from "./select/place.ts"
import type { Holdback } from "./select/rules.ts"
import { findFiles, selectionOf } from "./select/select.ts"

/** One path, and what is known about it. */
interface PathFindings extends Findings {
  readonly selection: Selection
  readonly path: RelPath
  readonly terms: Terms
  readonly holdback: Holdback | undefined
  /** The ignore rule that matches it last, which may be one that takes it back in. */
  readonly ignoreRule: PathRule | undefined
}

type WhyReason = Pick<PathExplanation, "reason" | "rule">

const whySent = ({ path, selection, draft, rules, ignoreRule: rule, terms }: PathFindings): WhyReason => {
  const owner = rules.ownerOf(path)
  const commit = selection.facts.commitSha?.slice(0, 12)
  if (draft.closedSubmodules.has(path)) return { reason: "It is a submodule, and goes as an empty folder." }
  if (selection.facts.lfsPointers.includes(path))
    return { reason: `It is in commit ${commit}, and goes as an LFS pointer. Run git lfs fetch to send its content.` }
  if (selection.fixed.has(path))
    return {
      reason: owner === TOP ? `It is in commit ${commit}.` : `It is in the recorded commit of submodule ${owner}.`,
    }
  if (draft.scope.has(path)) return { reason: "It is named outright, so no ignore rule applies." }
  if (draft.included.has(path)) return { reason: "It is ignored, but a glob in include names it." }
  if (rules.tracks(path))
    return {
      reason: `${owner === TOP ? "Git" : `The submodule ${owner}`} tracks it${isIgnoring(rule) ? `, so the rule ${ruleText(rule)} does not apply` : ""}.`,
    }
  if (draft.includesIgnored) return { reason: `${terms.field("includeIgnored")} sends everything but .git.` }
  if (owner === undefined) return { reason: "It is outside git, and in no folder of the default list." }
  if (rule === undefined) return { reason: "It is untracked, and no rule ignores it." }
  return { reason: `It is untracked, and the rule ${ruleText(rule)} takes it back in.`, rule }
}

const whyHeldBack = (holdback: Holdback, { path, terms, selection }: PathFindings): WhyReason => {
  const anyway = `To send it, pass ${terms.set({ includeIgnored: true })} or name a file with ${terms.field("alsoPaths")}.`
  const inside = "at" in holdback && holdback.at !== path ? `It lies in ${holdback.at}, which is` : "It is"
  switch (holdback.by) {
    case "git":
      return { reason: ".git is never sent." }
    case "exclusion": {
      const what =
        holdback.rule.file === undefined
          ? terms.set({ exclude: [holdback.rule.pattern] })
          : `The rule ${ruleText(holdback.rule)}`
      return { reason: `${what} excludes it.`, rule: holdback.rule }
    }
    case "ignore":
      return { reason: `Git ignores it by the rule ${ruleText(holdback.rule)}. ${anyway}`, rule: holdback.rule }
    case "sparse":
      return { reason: `The sparse checkout hides it. ${terms.set({ commit: "HEAD" })} sends the whole tree.` }
    case "install":
      return { reason: `${inside} an install that git does not track. ${anyway}` }
    case "defaults":
      return { reason: `${inside} on the list of folders that stay home outside git. ${anyway}` }
    case "repository":
      return { reason: `${inside} an untracked repository or worktree. Sync that folder by itself.` }
    case "submodule": {
      const cure = selection.facts.submodulesLeftEmpty.includes(holdback.at)
        ? `Pass ${terms.set({ submodules: true })}.`
        : (selection.facts.submodulesMissing.find((missing) => missing.path === holdback.at)?.reason ??
          "Run git submodule update --init.")
      return { reason: `${inside} a submodule whose files do not go. ${cure}` }
    }
  }
}

const whyNotSent = (about: PathFindings): WhyReason => {
  const { path, selection, draft, rules, holdback, terms } = about
  const kind = draft.disk.kindOf(path)
  const link = draft.disk.linkAbove(path)
  if (holdback?.by === "git" || holdback?.by === "exclusion") return whyHeldBack(holdback, about)
  if (!draft.covers(path) && selection.mode !== "commit")
    return {
      reason: `It is not among the paths that ${terms.field(selection.mode === "file" ? "localPath" : "alsoPaths")} names.`,
    }
  if (!draft.covers(path) && holdback?.by !== "submodule") {
    const cure = kind === "absent" ? "" : ` To send it on top, pass ${terms.set({ alsoPaths: [shown(path)] })}.`
    return { reason: `It is not in commit ${selection.facts.commitSha?.slice(0, 12)}.${cure}` }
  }
  if (link !== undefined) return { reason: `It lies beyond the link ${link}, and links are never followed.` }
  if (kind === "special") return { reason: "It is neither a file nor a link." }
  if (holdback?.by === "sparse" || holdback?.by === "submodule") return whyHeldBack(holdback, about)
  if (kind === "absent" && rules.tracks(path)) return { reason: "Git tracks it, but it was deleted from the disk." }
  if (holdback !== undefined && !draft.includesIgnored) return whyHeldBack(holdback, about)
  return {
    reason:
      kind === "absent" ? "It does not exist." : "It holds no file that is selected, and empty folders are not synced.",
  }
}

const explainPath = (about: PathFindings): PathExplanation => {
  const { path, selection, draft } = about
  if (selection.fixed.has(path) || (selection.fromDisk.has(path) && draft.disk.hasEntry(path)))
    return { path, sent: true, ...whySent(about) }
  const count =
    selection.fixed.pathsWhere((_, file) => isWithin(file, path)).length +
    [...selection.fromDisk.keys()].filter((file) => isWithin(file, path) && draft.disk.hasEntry(file)).length
  return count > 0
    ? { path: shown(path), sent: true, reason: `It is a folder with ${plural(count, "selected file")}.` }
    : { path: shown(path), sent: false, ...whyNotSent(about) }
}

export const explain = ({
  paths: typedPaths,
  ...request
}: WhyRequest): Effect.Effect<WhyResult, InvalidRequestError | SelectError, Caller> =>
  Effect.gen(function* () {
    const terms = yield* callerTerms
    if (typedPaths.length === 0) return yield* refuse("paths", "Name at least one path to explain.")
    const findings = yield* findFiles({ request, terms, revisionField: "commit" })
    const selection = yield* selectionOf(findings)
    const { place, draft, rules } = findings
    const found = yield* Effect.forEach(typedPaths, (typed) => {
      const path = pathIn(place, typed)
      if (path === undefined) return refuse("paths", `${typed} lies outside ${place.folder}. Pass paths below it.`)
      return Effect.succeed({ path, typed })
    })
    const asked = yield* onDisk(() =>
      found.map(({ path, typed }) => {
        const kind = draft.disk.kindOf(path)
        return { path, isFolder: kind === "folder" || (kind === "absent" && typed.endsWith("/")) }
      }),
    )
    const below = asked.filter(({ path }) => path !== TOP)
    const holdbacks = yield* rules.holdbacks(below)
    const ignoreRules = yield* rules.ignoreRules(below)
    const paths = yield* onDisk(() =>
      asked.map(({ path }) =>
        explainPath({
          ...findings,
          selection,
          path,
          terms,
          holdback: holdbacks.get(path),
          ignoreRule: ignoreRules.get(path),
        }),
      ),
    )
    return { selected: selection.summary, paths }
  })
