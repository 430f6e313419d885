import * as Effect from "effect/Effect"
import type { BoxRef } from "../../box/service.ts"
import { type Caller, callerTerms } from "../../domain/caller.ts"
import type { Extras } from "../../domain/comparison.ts"
import { FOLDER } from "../../domain/entry.ts"
import { type InvalidRequestError, refuse } from "../../domain/errors.ts"
import { isWithin, parseBoxPath, parseRelPath, type RelPath, STATE_FOLDER, TOP, touchesGit } from "../../domain/path.ts"
import type { Selection } from "../../domain/selection.ts"
import type { SyncRequest } from "../../domain/sync-request.ts"
import { someOf } from "../../domain/text.ts"
import type { Tree } from "../../domain/tree.ts"
import type { Terms } from "../../domain/voice.ts"

type Refusing<A = void> = Effect.Effect<A, InvalidRequestError, Caller>

const refuseInTerms = (field: string, message: (terms: Terms) => string): Refusing<never> =>
  Effect.flatMap(callerTerms, (terms) => refuse(field, message(terms)))

const refuseAtRoot = (field: "prune" | "baseline"): Refusing<never> =>
  refuseInTerms(field, (terms) => {
    const why = field === "prune" ? "it would delete every other folder on the box" : "a baseline lies beside dest"
    const name = terms.field(field)
    return `${name} cannot go with the root as dest: ${why}. Pass a folder as dest, or leave ${name} out.`
  })

/** Refuses what can be refused without the box, and gives dest as far as it can be known without the box's root. */
export const checkDest = (request: SyncRequest, box: BoxRef): Refusing<RelPath> => {
  const dest = parseBoxPath(request.dest, [box.root]) ?? parseRelPath(request.dest.replace(/^\/+/, ""))
  if (dest === undefined)
    return refuse("dest", `dest ${request.dest} lies outside the box's root. Pass a path below ${box.root}.`)
  if (isWithin(dest, STATE_FOLDER as RelPath))
    return refuse("dest", `dest lies in ${STATE_FOLDER}, where boxsync keeps its own state. Pass another path.`)
  if (dest === TOP && request.prune) return refuseAtRoot("prune")
  if (dest === TOP && request.baseline !== undefined) return refuseAtRoot("baseline")
  const stray = request.baselineCopy?.find((typed) => !parseRelPath(typed) || touchesGit(typed))
  return stray === undefined
    ? Effect.succeed(dest)
    : refuseInTerms(
        "baselineCopy",
        (terms) =>
          `${terms.set({ baselineCopy: [stray] })} names nothing that can be cloned. Pass a path below dest, counted from there, and not in .git.`,
      )
}

/** A link on the box may make the root of a dest that has another name. */
export const checkNotPruningRoot = ({ prune }: SyncRequest, folder: RelPath): Refusing =>
  prune && folder === TOP ? refuseAtRoot("prune") : Effect.void

export const checkNotPruningAll = (request: SyncRequest, dest: RelPath, tree: Tree): Refusing => {
  if (!request.prune || dest === TOP) return checkNotPruningRoot(request, dest)
  const hasFiles = tree.size >= 1000 || tree.pathsWhere(({ mode }) => mode !== FOLDER).length > 0
  if (hasFiles || request.alsoPaths?.length) return Effect.void
  return refuseInTerms(
    "prune",
    (terms) =>
      `Nothing is selected, so ${terms.field("prune")} would empty dest. Check localPath and what is ignored or excluded, or leave ${terms.field("prune")} out.`,
  )
}

export const checkKnownToBox = (selection: Selection, extras: Extras): Refusing => {
  const unknown = selection.facts.unknownPaths.filter((path) => !extras.has(path))
  if (unknown.length === 0) return Effect.void
  return refuseInTerms(
    "alsoPaths",
    (terms) =>
      `${terms.field("alsoPaths")} names ${someOf(unknown)}, which neither the disk, git nor the box knows. Pass paths below ${selection.folder}, counted from there.`,
  )
}
