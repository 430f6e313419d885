import * as Effect from "effect/Effect"
import { nameOf, type RelPath, shown, TOP } from "../../domain/path.ts"
import type { Selection, SelectionFacts } from "../../domain/selection.ts"
import { plural, someOf } from "../../domain/text.ts"
import { spellOut } from "../../git/records.ts"
import { listIgnored } from "../../git/untracked.ts"
import { findBarredFolders, findUnknown } from "./named.ts"
import type { Picked } from "./pick.ts"
import type { Picking } from "./picks.ts"

const BUILD_SETTING = /^(tsconfig.*\.json|\.env.*|.+\.config\..+)$/

const byPath = <A extends { readonly path: RelPath }>(items: ReadonlyArray<A>): Array<A> =>
  items.toSorted((a, b) => (a.path < b.path ? -1 : 1))

export const summaryOf = ({ mode, asked: { request }, picks, commit, commitSha }: Picked): string => {
  const named = `${plural(picks.scope.size, "path")} (${someOf([...picks.scope].map(shown), 3)})`
  switch (mode) {
    case "file":
      return `One file, ${[...picks.scope].join()}.`
    case "paths":
      return `Only ${named} from the ${picks.isInGit ? "working tree" : "folder"}${picks.includesIgnored ? ", ignored files too" : ""}.`
    case "commit": {
      const revision = commitSha?.startsWith(request.commit ?? "") ? "" : ` (${request.commit})`
      const isEmpty = commit.entries.size + commit.replaced.length + picks.excluded.size === 0
      return `Commit ${commitSha?.slice(0, 12)}${revision}${isEmpty ? ", which has nothing in this folder" : ""}${picks.scope.size > 0 ? `, with ${named} from the working tree on top` : ""}.`
    }
    case "worktree":
      return picks.includesIgnored
        ? "The git working tree, ignored files too: everything but .git."
        : "The git working tree: tracked files, and untracked ones that git does not ignore."
    case "folder":
      return picks.includesIgnored
        ? "A folder outside git: everything but .git."
        : "A folder outside git: everything but node_modules, dist, build and other folders that tools write."
  }
}

export const factsOf = (picked: Picked): Picking<SelectionFacts> =>
  Effect.map(Effect.all([findUnknown(picked), findBarredFolders(picked)]), ([unknown, barred]) => {
    const { picks, commit, commitSha } = picked
    // Asked about a folder inside a nested repository, git lists nothing, not even that repository.
    const aroundNamed = barred.flatMap(([, bar]) => (bar.by === "repository" ? bar.at : []))
    return {
      commitSha,
      excluded: [...picks.excluded].map(spellOut).sort(),
      nestedRepositories: [...new Set([...picks.nestedRepositories, ...aroundNamed])].sort(),
      hiddenBySparse: [...picks.hiddenFiles].filter((path) => picks.covers(path)).length,
      submodulesWithIgnored: byPath([...picks.submodulesWithIgnored].map(([path, examples]) => ({ path, examples }))),
      submodulesLeftEmpty: commit.submodulesLeftEmpty.toSorted(),
      submodules: byPath(commit.submodules),
      submodulesMissing: byPath(commit.submodulesMissing),
      lfsPointers: commit.lfsPointers.toSorted(),
      unknownPaths: unknown.sort(),
      ignoredFolders: barred.flatMap(([path, { by }]) => (by === "ignore" || by === "install" ? path : [])).sort(),
    }
  })

export const ignoredSettingsOf = ({ picks, commit }: Picked): Selection["ignoredSettings"] => {
  const repository = picks.owners.get(TOP)?.repository
  if (repository === undefined) return Effect.succeed([])
  const staysHome = (path: RelPath): boolean =>
    (commit.parts.length > 0 || picks.covers(path)) &&
    !picks.fromDisk.has(path) &&
    !commit.entries.has(path) &&
    picks.exclusion.ruleFor(path, false) === undefined
  return Effect.map(listIgnored(repository), (listed) =>
    (listed as Array<RelPath>).filter((path) => BUILD_SETTING.test(nameOf(path)) && staysHome(path)).sort(),
  )
}
