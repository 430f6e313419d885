import * as Effect from "effect/Effect"
import { type InvalidRequestError, refuse } from "../../domain/errors.ts"
import { parseRelPath, type RelPath, TOP, touchesGit } from "../../domain/path.ts"
import type { Choice, LocalPlace, RevisionField } from "../../domain/selection.ts"
import type { Terms } from "../../domain/voice.ts"
import { ruleText } from "../../domain/why.ts"
import { resolveCommit, sidesOf } from "../../git/commits.ts"
import { isIgnoring } from "../../git/ignore.ts"
import { isShallow, type Repository } from "../../git/repository.ts"
import type { Draft, Selecting } from "./draft.ts"
import type { Exclusion } from "./exclusion.ts"
import { pathIn } from "./place.ts"

/** One call of `select`. */
export interface SelectCall {
  readonly request: Choice
  readonly terms: Terms
  readonly revisionField: RevisionField
}

type RequestCheck = Effect.Effect<void, InvalidRequestError>

const firstGiven = ({ request, revisionField }: SelectCall, fields: Array<keyof Choice>): string | undefined => {
  const field = fields.find((name) => (name === "alsoPaths" ? request.alsoPaths?.length : request[name]))
  return field === "commit" ? revisionField : field
}

export const checkOneFile = (call: SelectCall, place: LocalPlace): RequestCheck => {
  const field = firstGiven(call, ["commit", "alsoPaths", "prune", "baseline"])
  if (field === undefined) return Effect.void
  const name = call.terms.field(field)
  return refuse(field, `${name} needs a folder, and ${place.given} is one file. Pass its folder, or leave ${name} out.`)
}

export const checkOutsideGit = (call: SelectCall, place: LocalPlace): RequestCheck => {
  const field = firstGiven(call, ["commit", "baseline", "prune"])
  if (field === undefined) return Effect.void
  const name = call.terms.field(field)
  const need = field === "prune" ? "git's ignore rules to tell stale files from the box's own" : "a git repository"
  const cure = `Leave ${name} out, or pass a folder of a repository.`
  return refuse(field, `${name} needs ${need}, and ${place.given} is outside git. ${cure}`)
}

export const checkPrune = ({ request, terms }: SelectCall): RequestCheck =>
  request.prune && request.includeIgnored
    ? refuse(
        "prune",
        `${terms.field("prune")} cannot go with ${terms.field("includeIgnored")}: ignore rules are what tells stale files from the box's own. Leave one of them out.`,
      )
    : Effect.void

export const parseAlsoPaths = (
  call: SelectCall,
  place: LocalPlace,
): Effect.Effect<Array<RelPath>, InvalidRequestError> =>
  Effect.forEach(call.request.alsoPaths ?? [], (typed) => {
    const path = pathIn(place, typed)
    if (path !== undefined && !touchesGit(path)) return Effect.succeed(path)
    const fault = path === undefined ? `lies outside ${place.given}` : "is part of .git, which is never sent"
    const cure = `Pass paths below ${call.terms.field("localPath")}, counted from there.`
    return refuse("alsoPaths", `${call.terms.set({ alsoPaths: [typed] })} ${fault}. ${cure}`)
  })

/** The paths that the baseline takes from dest, and so must keep. */
export const clonedPaths = ({ request, revisionField }: SelectCall): Array<RelPath> =>
  revisionField === "baseline" ? (request.baselineCopy ?? []).flatMap((typed) => parseRelPath(typed) || []) : []

export const requireCommit = (
  { terms, revisionField }: { readonly terms: Terms; readonly revisionField: string },
  repository: Repository,
  revision: string,
): Selecting<string> =>
  Effect.gen(function* () {
    const isOption = revision.startsWith("-")
    const commit = isOption ? undefined : yield* resolveCommit(repository, revision)
    if (commit !== undefined) return commit
    const fault = isOption
      ? "looks like an option"
      : `names no ${sidesOf(revision) ? "two commits with a common ancestor" : "commit"} in ${repository.top}`
    const fetch = isShallow(repository)
      ? "git fetch --unshallow if this shallow clone lacks it"
      : "git fetch if it is only on a remote"
    const cure = `Pass a branch, a tag or a commit's id${isOption ? "" : `, after ${fetch}`}.`
    return yield* refuse(revisionField, `${terms.set({ [revisionField]: revision })} ${fault}. ${cure}`)
  })

export const checkFileNotExcluded = ({ terms }: SelectCall, exclusion: Exclusion, file: RelPath): RequestCheck => {
  const rule = exclusion.ruleFor(file, false)
  return rule === undefined
    ? Effect.void
    : refuse(
        "exclude",
        `${terms.set({ exclude: [rule.pattern] })} matches ${file}, the one file to send. Leave it out.`,
      )
}

/** For a selection that came out empty. In an ignored folder git lists nothing, and does not say why. */
export const checkNotIgnored = ({ terms, request }: SelectCall, draft: Draft): Selecting =>
  Effect.gen(function* () {
    const owner = draft.owners.get(TOP)
    if (owner === undefined || owner.repository.prefix === TOP) return
    if (draft.includesIgnored && request.commit === undefined) return
    const [rule] = yield* owner.ignoreRules([{ path: TOP, isFolder: true }])
    if (!isIgnoring(rule)) return
    const without = request.commit === undefined ? "" : ", and no revision,"
    const cure = `Pass ${terms.set({ includeIgnored: true })}${without} to send it all the same.`
    const fault = `is ignored by the rule ${ruleText(rule)}, so git selects nothing in it`
    return yield* refuse("localPath", `${terms.field("localPath")} ${draft.folder} ${fault}. ${cure}`)
  })

/** Inside a submodule that is not initialised, git answers for its parent, and lists the submodule as `./`. */
export const checkNotInSubmodule = (folder: string, submodule: RelPath): Selecting =>
  submodule.endsWith("/")
    ? refuse("localPath", `${folder} is a submodule that is not initialised. Run git submodule update --init first.`)
    : Effect.void
