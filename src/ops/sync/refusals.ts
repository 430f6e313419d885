import * as Effect from "effect/Effect"
import type { BoxRef } from "../../box/service.ts"
import type { Extras } from "../../domain/comparison.ts"
import { FOLDER } from "../../domain/entry.ts"
import { type InvalidRequestError, refuse } from "../../domain/errors.ts"
import { isWithin, parseBoxPath, parseRelPath, type RelPath, STATE_FOLDER, TOP, touchesGit } from "../../domain/path.ts"
import type { Selection } from "../../domain/selection.ts"
import type { SyncRequest } from "../../domain/sync-request.ts"
import { someOf } from "../../domain/text.ts"
import type { Terms } from "../../domain/voice.ts"
import type { Scan } from "../../source/scan/scan.ts"
import type { Session, Talking } from "./session.ts"
import type { Task } from "./task.ts"

type Refusing<A = void> = Effect.Effect<A, InvalidRequestError>

const refuseAtRoot = (field: "prune" | "baseline", terms: Terms): Refusing<never> => {
  const why = field === "prune" ? "it would delete every other folder on the box" : "a baseline lies beside dest"
  const name = terms.field(field)
  return refuse(field, `${name} cannot go with the root as dest: ${why}. Pass a folder as dest, or leave ${name} out.`)
}

/** Refuses what can be refused without the box, and gives dest as far as it can be known without the box's root. */
export const checkDest = (request: SyncRequest, box: BoxRef, terms: Terms): Refusing<RelPath> => {
  const dest = parseBoxPath(request.dest, [box.root]) ?? parseRelPath(request.dest.replace(/^\/+/, ""))
  if (dest === undefined)
    return refuse("dest", `dest ${request.dest} lies outside the box's root. Pass a path below ${box.root}.`)
  if (isWithin(dest, STATE_FOLDER as RelPath))
    return refuse("dest", `dest lies in ${STATE_FOLDER}, where boxsync keeps its own state. Pass another path.`)
  if (dest === TOP && request.prune) return refuseAtRoot("prune", terms)
  if (dest === TOP && request.baseline !== undefined) return refuseAtRoot("baseline", terms)
  const stray = request.baselineCopy?.find((typed) => !parseRelPath(typed) || touchesGit(typed))
  return stray === undefined
    ? Effect.succeed(dest)
    : refuse(
        "baselineCopy",
        `${terms.set({ baselineCopy: [stray] })} names nothing that can be cloned. Pass a path below dest, counted from there, and not in .git.`,
      )
}

export const checkPrunable = ({ request, terms, twin }: Task, session: Session, { tree }: Scan): Talking<void> =>
  Effect.gen(function* () {
    if (!request.prune || twin !== undefined) return
    if (session.dest === TOP) return yield* refuseAtRoot("prune", terms)
    const isEmpty = tree.size < 1000 && tree.pathsWhere(({ mode }) => mode !== FOLDER).length === 0
    if (isEmpty && !request.alsoPaths?.length)
      return yield* refuse(
        "prune",
        `Nothing is selected, so ${terms.field("prune")} would empty dest. Check localPath and what is ignored or excluded, or leave ${terms.field("prune")} out.`,
      )
  })

/** A link on the box may make the root of a dest that has another name. */
export const checkNotPruningRoot = ({ request, terms }: Task, folder: RelPath): Refusing =>
  request.prune && folder === TOP ? refuseAtRoot("prune", terms) : Effect.void

export const checkKnownToBox = ({ terms }: Task, selection: Selection, extras: Extras): Refusing => {
  const unknown = selection.facts.unknownPaths.filter((path) => !extras.has(path))
  return unknown.length === 0
    ? Effect.void
    : refuse(
        "alsoPaths",
        `${terms.field("alsoPaths")} names ${someOf(unknown)}, which neither the disk, git nor the box knows. Pass paths below ${selection.folder}, counted from there.`,
      )
}
