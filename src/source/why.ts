import * as Effect from "effect/Effect"
import { type Caller, callerTerms } from "../domain/caller.ts"
import { type InvalidRequestError, refuse } from "../domain/errors.ts"
import { isWithin, type RelPath, shown, TOP } from "../domain/path.ts"
import type { SelectError, Selection } from "../domain/selection.ts"
import { plural } from "../domain/text.ts"
import type { Terms } from "../domain/voice.ts"
import { type Rule, ruleText, type Verdict, type WhyRequest, type WhyResult } from "../domain/why.ts"
import { onDisk } from "../fs/service.ts"
import { isIgnoring } from "../git/ignore.ts"
import { type Picked, pick } from "./select/pick.ts"
import { pathIn } from "./select/place.ts"
import type { Bar } from "./select/rules.ts"
import { selectionOf } from "./select/select.ts"

/** One path, and what is known about it. */
interface Subject extends Picked {
  readonly selection: Selection
  readonly path: RelPath
  readonly terms: Terms
  readonly bar: Bar | undefined
  /** The ignore rule that matches it last, which may be one that takes it back in. */
  readonly ignoreRule: Rule | undefined
}

type Reason = Pick<Verdict, "reason" | "rule">

const whySent = ({ path, selection, picks, rules, ignoreRule: rule, terms }: Subject): Reason => {
  const owner = rules.ownerOf(path)
  const commit = selection.facts.commitSha?.slice(0, 12)
  if (picks.closedSubmodules.has(path)) return { reason: "It is a submodule, and goes as an empty folder." }
  if (selection.facts.lfsPointers.includes(path))
    return { reason: `It is in commit ${commit}, and goes as an LFS pointer. Run git lfs fetch to send its content.` }
  if (selection.fixed.has(path))
    return {
      reason: owner === TOP ? `It is in commit ${commit}.` : `It is in the recorded commit of submodule ${owner}.`,
    }
  if (picks.scope.has(path)) return { reason: "It is named outright, so no ignore rule applies." }
  if (owner !== undefined && owner !== TOP)
    return { reason: `It is in submodule ${owner}, which goes as it is on disk.` }
  if (rules.tracks(path))
    return { reason: `Git tracks it${isIgnoring(rule) ? `, so the rule ${ruleText(rule)} does not apply` : ""}.` }
  if (picks.includesIgnored) return { reason: `${terms.field("includeIgnored")} sends everything but .git.` }
  if (owner === undefined) return { reason: "It is outside git, and in no folder of the default list." }
  if (rule === undefined) return { reason: "It is untracked, and no rule ignores it." }
  return { reason: `It is untracked, and the rule ${ruleText(rule)} takes it back in.`, rule }
}

const whyBarred = (bar: Bar, { path, terms, selection }: Subject): Reason => {
  const anyway = `To send it, pass ${terms.set({ includeIgnored: true })} or name a file with ${terms.field("alsoPaths")}.`
  const inside = "at" in bar && bar.at !== path ? `It lies in ${bar.at}, which is` : "It is"
  switch (bar.by) {
    case "git":
      return { reason: ".git is never sent." }
    case "exclusion": {
      const what =
        bar.rule.file === undefined ? terms.set({ exclude: [bar.rule.pattern] }) : `The rule ${ruleText(bar.rule)}`
      return { reason: `${what} excludes it.`, rule: bar.rule }
    }
    case "ignore":
      return { reason: `Git ignores it by the rule ${ruleText(bar.rule)}. ${anyway}`, rule: bar.rule }
    case "sparse":
      return { reason: `The sparse checkout hides it. ${terms.set({ commit: "HEAD" })} sends the whole tree.` }
    case "install":
      return { reason: `${inside} an install that git does not track. ${anyway}` }
    case "defaults":
      return { reason: `${inside} on the list of folders that stay home outside git. ${anyway}` }
    case "repository":
      return { reason: `${inside} an untracked repository or worktree. Sync that folder by itself.` }
    case "submodule": {
      const cure = selection.facts.submodulesLeftEmpty.includes(bar.at)
        ? `Pass ${terms.set({ submodules: true })}.`
        : (selection.facts.submodulesMissing.find((missing) => missing.path === bar.at)?.reason ??
          "Run git submodule update --init.")
      return { reason: `${inside} a submodule whose files do not go. ${cure}` }
    }
  }
}

const whyNotSent = (subject: Subject): Reason => {
  const { path, selection, picks, rules, bar, terms } = subject
  const kind = picks.ground.kindOf(path)
  const link = picks.ground.linkAbove(path)
  if (bar?.by === "git" || bar?.by === "exclusion") return whyBarred(bar, subject)
  if (!picks.covers(path) && selection.mode !== "commit")
    return {
      reason: `It is not among the paths that ${terms.field(selection.mode === "file" ? "localPath" : "alsoPaths")} names.`,
    }
  if (!picks.covers(path) && bar?.by !== "submodule") {
    const cure = kind === "absent" ? "" : ` To send it on top, pass ${terms.set({ alsoPaths: [shown(path)] })}.`
    return { reason: `It is not in commit ${selection.facts.commitSha?.slice(0, 12)}.${cure}` }
  }
  if (link !== undefined) return { reason: `It lies beyond the link ${link}, and links are never followed.` }
  if (kind === "special") return { reason: "It is neither a file nor a link." }
  if (bar?.by === "sparse" || bar?.by === "submodule") return whyBarred(bar, subject)
  if (kind === "absent" && rules.tracks(path)) return { reason: "Git tracks it, but it was deleted from the disk." }
  if (bar !== undefined && !picks.includesIgnored) return whyBarred(bar, subject)
  return {
    reason:
      kind === "absent" ? "It does not exist." : "It holds no file that is selected, and empty folders are not synced.",
  }
}

const verdictOn = (subject: Subject): Verdict => {
  const { path, selection, picks } = subject
  if (selection.fixed.has(path) || (selection.fromDisk.has(path) && picks.ground.hasEntry(path)))
    return { path, sent: true, ...whySent(subject) }
  const count =
    selection.fixed.pathsWhere((_, file) => isWithin(file, path)).length +
    [...selection.fromDisk.keys()].filter((file) => isWithin(file, path) && picks.ground.hasEntry(file)).length
  return count > 0
    ? { path: shown(path), sent: true, reason: `It is a folder with ${plural(count, "selected file")}.` }
    : { path: shown(path), sent: false, ...whyNotSent(subject) }
}

export const explain = ({
  paths: typedPaths,
  ...request
}: WhyRequest): Effect.Effect<WhyResult, InvalidRequestError | SelectError, Caller> =>
  Effect.gen(function* () {
    const terms = yield* callerTerms
    if (typedPaths.length === 0) return yield* refuse("paths", "Name at least one path to explain.")
    const picked = yield* pick({ request, terms, revisionField: "commit" })
    const selection = yield* selectionOf(picked)
    const { place, picks, rules } = picked
    const found = yield* Effect.forEach(typedPaths, (typed) => {
      const path = pathIn(place, typed)
      if (path === undefined) return refuse("paths", `${typed} lies outside ${place.folder}. Pass paths below it.`)
      return Effect.succeed({ path, typed })
    })
    const asked = yield* onDisk(() =>
      found.map(({ path, typed }) => {
        const kind = picks.ground.kindOf(path)
        return { path, isFolder: kind === "folder" || (kind === "absent" && typed.endsWith("/")) }
      }),
    )
    const below = asked.filter(({ path }) => path !== TOP)
    const bars = yield* rules.bars(below)
    const ignoreRules = yield* rules.ignoreRules(below)
    const paths = yield* onDisk(() =>
      asked.map(({ path }) =>
        verdictOn({ ...picked, selection, path, terms, bar: bars.get(path), ignoreRule: ignoreRules.get(path) }),
      ),
    )
    return { selected: selection.summary, paths }
  })
