import * as Effect from "effect/Effect"
import { refuse } from "../../domain/errors.ts"
import { foldersOf, isWithin, nameOf, type RelPath, shown, TOP, under } from "../../domain/path.ts"
import type { Project } from "../../domain/project.ts"
import type { LocalPlace, Selection, SelectionFacts } from "../../domain/selection.ts"
import { plural, someOf } from "../../domain/text.ts"
import type { Tree } from "../../domain/tree.ts"
import { lstatIfPresent } from "../../fs/disk.ts"
import { onDisk } from "../../fs/service.ts"
import { listHead } from "../../git/commits.ts"
import { spellOut } from "../../git/records.ts"
import type { StagedChanges } from "../../git/worktree.ts"
import type { CommitDraft } from "./commit.ts"
import type { Draft, Selecting } from "./draft.ts"
import type { Inclusion } from "./inclusion.ts"
import type { SelectCall } from "./refusals.ts"
import type { Holdback, SelectionRules } from "./rules.ts"

/** Everything that selecting found out. Both the `Selection` and the explanations of `why` are made from it. */
export interface Findings {
  readonly call: SelectCall
  readonly place: LocalPlace
  readonly mode: Selection["mode"]
  readonly draft: Draft
  readonly commit: CommitDraft
  readonly commitSha: string | undefined
  readonly ahead: SelectionFacts["ahead"]
  readonly fixed: Tree
  readonly rules: SelectionRules
  readonly project: Project
  readonly inclusion: Inclusion | undefined
  /** Only for a whole working tree. */
  readonly staged: StagedChanges | undefined
}

const refusePath = ({ call }: Findings, path: RelPath, fault: string): Selecting<never> =>
  refuse("alsoPaths", `${call.terms.set({ alsoPaths: [path] })} ${fault}`)

/** The named paths that neither the disk nor git knows. One that the disk has, but that cannot be sent, is refused. */
const findUnknown = (findings: Findings): Selecting<Array<RelPath>> =>
  Effect.gen(function* () {
    const { draft, rules, commit } = findings
    const [special] = yield* draft.inScope("special")
    if (special !== undefined)
      return yield* refusePath(findings, special, "is neither a folder, a file nor a link. Leave it out.")
    const isKnown = (path: RelPath): boolean => rules.tracks(path) || commit.replaced.some((old) => isWithin(old, path))
    const absent = (yield* draft.inScope("absent")).filter((path) => !isKnown(path))
    const repository = draft.owners.get(TOP)?.repository
    const items = repository === undefined || absent.length === 0 ? [] : yield* listHead(repository, absent)
    const inHead = new Set(items.flatMap(({ path }) => [...foldersOf(path), path]))
    const unknown = absent.filter((path) => !inHead.has(path))
    for (const path of unknown) {
      const link = draft.disk.linkAbove(path)
      if (link === undefined || (yield* onDisk(() => lstatIfPresent(under(draft.folder, path)))) === undefined) continue
      const cure = `Name ${link} to send the link, or the place that it points to.`
      return yield* refusePath(findings, path, `lies beyond the link ${link}, and links are never followed. ${cure}`)
    }
    return unknown
  })

/** The folders that stay home whole, although they are named, each with what keeps it there. */
const findHeldBackFolders = ({ draft, rules }: Findings): Selecting<Array<[RelPath, Holdback]>> =>
  Effect.gen(function* () {
    if (draft.includesIgnored) return []
    const untracked = (yield* draft.inScope("folder")).filter(
      (path) => path !== TOP && draft.isInGit && !rules.tracks(path),
    )
    return [...(yield* rules.holdbacks(untracked.map((path) => ({ path, isFolder: true }))))]
  })

const BUILD_SETTING = /^(tsconfig.*\.json|\.env.*|.+\.config\..+)$/

const byPath = <A extends { readonly path: RelPath }>(items: ReadonlyArray<A>): Array<A> =>
  items.toSorted((a, b) => (a.path < b.path ? -1 : 1))

export const summaryOf = ({ mode, call: { request }, draft, commit, commitSha }: Findings): string => {
  const named = `${plural(draft.scope.size, "path")} (${someOf([...draft.scope].map(shown), 3)})`
  switch (mode) {
    case "file":
      return `One file, ${[...draft.scope].join()}.`
    case "paths":
      return `Only ${named} from the ${draft.isInGit ? "working tree" : "folder"}${draft.includesIgnored ? ", ignored files too" : ""}.`
    case "commit": {
      const revision = commitSha?.startsWith(request.commit ?? "") ? "" : ` (${request.commit})`
      const isEmpty = commit.entries.size + commit.replaced.length + draft.excluded.size === 0
      return `Commit ${commitSha?.slice(0, 12)}${revision}${isEmpty ? ", which has nothing in this folder" : ""}${draft.scope.size > 0 ? `, with ${named} from the working tree on top` : ""}.`
    }
    case "worktree":
      return draft.includesIgnored
        ? "The git working tree, ignored files too: everything but .git."
        : "The git working tree: tracked files, and untracked ones that git does not ignore."
    case "folder":
      return draft.includesIgnored
        ? "A folder outside git: everything but .git."
        : "A folder outside git: everything but node_modules, dist, build and other folders that tools write."
  }
}

export const factsOf = (findings: Findings): Selecting<SelectionFacts> =>
  Effect.map(Effect.all([findUnknown(findings), findHeldBackFolders(findings)]), ([unknown, heldBack]) => {
    const { draft, commit, commitSha, ahead } = findings
    // Asked about a folder inside a nested repository, git lists nothing, not even that repository.
    const aroundNamed = heldBack.flatMap(([, holdback]) => (holdback.by === "repository" ? holdback.at : []))
    return {
      commitSha,
      ahead,
      excluded: [...draft.excluded].map(spellOut).sort(),
      nestedRepositories: [...new Set([...draft.nestedRepositories, ...aroundNamed])].sort(),
      hiddenBySparse: [...draft.hiddenFiles].filter((path) => draft.covers(path)).length,
      submodulesLeftEmpty: commit.submodulesLeftEmpty.toSorted(),
      submodules: byPath(commit.submodules),
      submodulesMissing: byPath(commit.submodulesMissing),
      lfsPointers: commit.lfsPointers.toSorted(),
      unknownPaths: unknown.sort(),
      ignoredFolders: heldBack.flatMap(([path, { by }]) => (by === "ignore" || by === "install" ? path : [])).sort(),
    }
  })

export const ignoredSettingsOf = ({ draft, commit }: Findings): Selection["ignoredSettings"] => {
  const staysHome = (path: RelPath): boolean =>
    (commit.parts.length > 0 || draft.covers(path)) &&
    !draft.fromDisk.has(path) &&
    !commit.entries.has(path) &&
    draft.exclusion.ruleFor(path, false) === undefined
  return Effect.map(draft.listIgnored(), (found) =>
    found
      .flatMap(({ path, isFolder }) => (!isFolder && BUILD_SETTING.test(nameOf(path)) && staysHome(path) ? path : []))
      .sort(),
  )
}
