import * as Effect from "effect/Effect"
import type { FileEntries } from "../box/endpoint.ts"
import { Box } from "../box/service.ts"
import { type Caller, callerTerms, enterPhase, withProgressTicks } from "../domain/caller.ts"
import { sameContent } from "../domain/entry.ts"
import { type FsError, type GitError, type InvalidRequestError, PullError } from "../domain/errors.ts"
import { PATHS_SHOWN, SENT_PATHS_SHOWN } from "../domain/limits.ts"
import { type Note, notesAmong, type Unworded } from "../domain/notes.ts"
import { type RelPath, TOP, under } from "../domain/path.ts"
import type { PullRequest, PullResult } from "../domain/pull.ts"
import { plural, someOf } from "../domain/text.ts"
import type { Terms } from "../domain/voice.ts"
import { Fs, type LocalDifferences } from "../fs/service.ts"
import { Git } from "../git/service.ts"

interface PullPlan extends LocalDifferences {
  /** Local files whose content would be replaced, and is not in HEAD. */
  readonly uncommitted: ReadonlyArray<RelPath>
  /** Those of them that no sync or pull has moved either. */
  readonly edited: ReadonlyArray<RelPath>
}

/** Compares the box's files with those in `folder`, and finds what replacing them would cost. It writes nothing. */
const planPull = (
  boxKey: string,
  folder: string,
  files: FileEntries,
): Effect.Effect<PullPlan, FsError | GitError, Git | Fs | Caller> =>
  Effect.gen(function* () {
    const [git, fs] = [yield* Git, yield* Fs]
    const differences = yield* fs.compare(folder, files)
    const replaced = differences.replacements.filter(({ local, entry }) => local && !sameContent(local, entry))
    const committed = yield* git.committed(
      folder,
      replaced.map(({ path }) => path),
    )
    const uncommitted = replaced.filter(({ path }) => !committed.has(path))
    const edited = yield* fs.neverMoved(boxKey, folder, uncommitted)
    return { ...differences, edited, uncommitted: uncommitted.map(({ path }) => path) }
  })

/** Why the plan must not be carried out, if it must not. */
const objectionTo = (
  { obstacles, edited }: PullPlan,
  { force }: PullRequest,
  terms: Terms,
): { readonly because: string; readonly paths: ReadonlyArray<string> } | undefined => {
  if (obstacles.length > 0)
    return {
      because: `A pull never deletes and never writes through a link, and these are in the way of the box's files: ${someOf(obstacles, PATHS_SHOWN)}. Move them, or pull to another place.`,
      paths: obstacles,
    }
  if (edited.length === 0 || force) return undefined
  return {
    because: `It would overwrite local edits in ${someOf(edited, PATHS_SHOWN)}. Commit them, or pull to another place, or pass ${terms.set({ force: true })}, which keeps a copy for a week.`,
    paths: edited,
  }
}

const notPulled = (because: string, paths: ReadonlyArray<string>, cause?: unknown): PullError =>
  new PullError({
    message: `NOT PULLED: no local file was changed. ${because}`,
    paths: paths.slice(0, SENT_PATHS_SHOWN),
    cause,
  })

/** Copies a file, or a folder's contents, from a box: only what differs, and never over an edit that would be lost. */
export const pull = (
  request: PullRequest,
): Effect.Effect<Unworded<PullResult>, InvalidRequestError | PullError, Git | Box | Fs | Caller> =>
  Effect.gen(function* () {
    const [boxes, fs] = [yield* Box, yield* Fs]
    const box = yield* boxes.resolve(request.id)
    yield* enterPhase("connecting")
    const endpoint = yield* boxes.connect(box)

    yield* enterPhase("comparing")
    const listing = yield* endpoint.list(yield* endpoint.pathOf("path", request.path))
    const { folder, name } = yield* fs.pullTarget(request.localPath, listing.isFile ? listing.path : undefined)
    const files =
      name === undefined ? listing.files : new Map([...listing.files.values()].map((entry) => [name, entry]))
    const plan = yield* planPull(box.key, folder, files)
    const { replacements, uncommitted } = plan
    const result = (note?: Note | false): Unworded<PullResult> => ({
      ok: true,
      localPath: under(folder, name ?? TOP),
      files: files.size,
      receivedFiles: replacements.length,
      receivedPaths: replacements.slice(0, SENT_PATHS_SHOWN).map(({ path }) => path),
      dryRun: request.dryRun || undefined,
      notes: notesAmong(
        note,
        listing.leftOut > 0 && { code: "special-files", count: listing.leftOut, paths: listing.leftOutPaths },
      ),
    })

    const objection = objectionTo(plan, request, yield* callerTerms)
    if (request.dryRun) return result(objection && { code: "pull-refused", because: objection.because })
    if (objection) return yield* notPulled(objection.because, objection.paths)
    if (replacements.length === 0) return yield* Effect.as(fs.recordPulled(folder, files), result())

    const inbox = yield* fs.inbox(folder, replacements)
    yield* endpoint.read(listing, new Map(replacements.map(({ path, entry }) => [path, entry])), inbox.inlet)
    yield* enterPhase("applying", `applying ${plural(replacements.length, "file")}`)
    yield* fs.recordPulled(folder, new Map([...files, ...(yield* inbox.deliver)]))
    return result(uncommitted.length > 0 && { code: "content-kept", paths: uncommitted, folder: inbox.keptIn })
  }).pipe(
    Effect.scoped,
    withProgressTicks(),
    Effect.mapError((error) =>
      error._tag === "InvalidRequestError" || error._tag === "PullError" ? error : notPulled(error.message, [], error),
    ),
  )
