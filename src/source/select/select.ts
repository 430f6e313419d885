import * as Effect from "effect/Effect"
import { type Caller, callerTerms } from "../../domain/caller.ts"
import { enclosing, TOP } from "../../domain/path.ts"
import type { Choice, RevisionField, Selection } from "../../domain/selection.ts"
import { nearestMarker } from "../../git/repository.ts"
import { admitsOf } from "./admits.ts"
import { sourcesOf } from "./commit-sources.ts"
import { factsOf, ignoredSettingsOf, summaryOf } from "./describe.ts"
import { type Picked, pick } from "./pick.ts"
import type { Picking } from "./picks.ts"
import { clonedPaths } from "./refusals.ts"
import { uncommittedOf } from "./uncommitted.ts"

const protectsOf = ({ asked, rules }: Picked): Selection["protects"] => {
  const cloned = new Set(clonedPaths(asked))
  return (found) =>
    Effect.map(rules.bars(found), (bars) => {
      const paths = found.map(({ path }) => path)
      return new Set(paths.filter((path) => bars.has(path) || enclosing(path, cloned) !== undefined))
    })
}

export const selectionOf = (picked: Picked): Picking<Selection> =>
  Effect.map(factsOf(picked), (facts) => {
    const { mode, picks, commit, fixed, rules, staged } = picked
    return {
      mode,
      folder: picks.folder,
      isInGit: mode === "file" ? nearestMarker(picks.folder) !== undefined : picks.isInGit,
      summary: summaryOf(picked),
      fromDisk: picks.fromDisk,
      fixed,
      open: sourcesOf(commit),
      staleScope: mode === "file" ? [] : mode === "paths" ? [...picks.scope] : [TOP],
      protects: protectsOf(picked),
      admits: admitsOf(picks, rules),
      isCurrent: () => picks.premises.hold(),
      uncommitted: staged === undefined ? () => Effect.succeed([]) : uncommittedOf(picks, staged),
      ignoredSettings: ignoredSettingsOf(picked),
      facts,
    }
  })

export const select = (request: Choice, revisionField: RevisionField = "commit"): Picking<Selection, Caller> =>
  Effect.flatMap(callerTerms, (terms) => Effect.flatMap(pick({ request, terms, revisionField }), selectionOf))
