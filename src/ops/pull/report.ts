import { isAbsolute } from "node:path"
import { PullError } from "../../domain/errors.ts"
import { SENT_PATHS_SHOWN } from "../../domain/limits.ts"
import { TOP, under } from "../../domain/path.ts"
import type { PullRequest, PullResult } from "../../domain/pull.ts"
import { plural, someOf } from "../../domain/text.ts"
import { termsOf, type Voice } from "../../domain/voice.ts"
import type { Plan } from "./plan.ts"
import type { Listing } from "./remote.ts"
import type { Target } from "./target.ts"

const MOST_NAMED = 20

/** Why the plan must not be carried out, if it must not. */
export const objectionTo = (
  { obstacles, edited }: Plan,
  request: PullRequest,
  voice: Voice | undefined,
): { readonly why: string; readonly paths: ReadonlyArray<string> } | undefined => {
  if (obstacles.length > 0)
    return {
      why: `A pull never deletes and never writes through a link, and these are in the way of the box's files: ${someOf(obstacles, MOST_NAMED)}. Move them, or pull to another place.`,
      paths: obstacles,
    }
  if (edited.length === 0 || request.force) return undefined
  return {
    why: `It would overwrite local edits in ${someOf(edited, MOST_NAMED)}. Commit them, or pull to another place, or pass ${termsOf(voice).set({ force: true })}, which keeps a copy for a week.`,
    paths: edited,
  }
}

export const notPulled = (why: string, paths: ReadonlyArray<string> = [], cause?: unknown): PullError =>
  new PullError({
    message: `NOT PULLED: no local file was changed. ${why}`,
    paths: paths.slice(0, SENT_PATHS_SHOWN),
    cause,
  })

export const keptNote = ({ uncommitted }: Plan, kept: string): Array<string> =>
  uncommitted.size === 0
    ? []
    : [`The uncommitted content of ${someOf([...uncommitted])} is kept for a week in ${kept}.`]

export const report = (
  request: PullRequest,
  voice: Voice | undefined,
  { folder, name }: Target,
  listing: Listing,
  plan: Plan,
  remarks: ReadonlyArray<string>,
): PullResult => {
  const localPath = under(folder, name ?? TOP)
  const notes = [...remarks]
  if (listing.leftOut > 0)
    notes.push(
      `${plural(listing.leftOut, "socket, pipe or device", "sockets, pipes or devices")} stayed on the box: ${someOf(listing.leftOutPaths, 5, listing.leftOut)}.`,
    )
  if (voice === "mcp" && !isAbsolute(request.localPath))
    notes.push(`localPath is relative, and was taken as ${localPath}. Pass an absolute path to be sure.`)
  return {
    ok: true,
    localPath,
    files: listing.files.size,
    receivedFiles: plan.steps.length,
    receivedPaths: plan.steps.slice(0, SENT_PATHS_SHOWN).map(({ path }) => path),
    ...(request.dryRun && { dryRun: true }),
    ...(notes.length > 0 && { notes }),
  }
}
