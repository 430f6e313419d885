// What every kind of pull does once it knows the box's files: decide for each path, then fetch, verify and move in.
import * as Effect from "effect/Effect"
import type { BoxFault, BoxListing, BoxStep, Endpoint } from "../../box/endpoint.ts"
import type { BoxRef } from "../../box/service.ts"
import type { Stalled } from "../../box/stall.ts"
import { type Caller, callerTerms, enterPhase } from "../../domain/caller.ts"
import { type Entry, sameContent, withExecutable } from "../../domain/entry.ts"
import { type FsError, type GitError, type InvalidRequestError, PullError } from "../../domain/errors.ts"
import { PATHS_SHOWN, SENT_PATHS_SHOWN } from "../../domain/limits.ts"
import { type Note, notesAmong, type Unworded } from "../../domain/notes.ts"
import { type RelPath, TOP, under } from "../../domain/path.ts"
import type { PullResult } from "../../domain/pull.ts"
import { plural, someOf } from "../../domain/text.ts"
import { decide, type PullKind } from "../../domain/three-way.ts"
import type { Changes } from "../../domain/tree.ts"
import type { Terms } from "../../domain/voice.ts"
import { Fs, type PullTarget, type Replacement } from "../../fs/service.ts"
import { Git } from "../../git/service.ts"

export type Pulling<A> = Effect.Effect<A, BoxFault | Stalled | FsError | GitError | PullError, Git | Fs | Caller>

export interface PullTask {
  readonly kind: PullKind
  readonly box: BoxRef
  readonly endpoint: Endpoint
  readonly from: Pick<BoxListing, "path" | "isFile">
  readonly target: PullTarget
  /** The box's version of each path, counted from the target's folder. */
  readonly files: Changes
  readonly ancestorsOf: (paths: ReadonlyArray<RelPath>) => BoxStep<Changes>
  readonly force?: boolean | undefined
  readonly dryRun?: boolean | undefined
  /** How the caller gets past a conflict, if not by passing `force` to this same call. */
  readonly cure?: string
}

export interface Pulled {
  readonly result: Unworded<PullResult>
  /** The box's version of each path that the pull wrote or deleted. */
  readonly brought: Changes
  readonly kept: ReadonlyArray<RelPath>
}

interface PullPlan {
  /** What is to be written or deleted, sorted. */
  readonly taken: ReadonlyArray<Replacement>
  readonly kept: ReadonlyArray<RelPath>
  readonly conflicts: ReadonlyArray<RelPath>
  readonly obstacles: ReadonlyArray<RelPath>
  /** Local files whose content would go, and is not in HEAD. */
  readonly uncommitted: ReadonlyArray<RelPath>
  /** In a plain pull: local files that differ from the box's and from HEAD's, and that no sync or pull has moved. */
  readonly edited: ReadonlyArray<RelPath>
}

const pathsOf = (replacements: ReadonlyArray<Replacement>): Array<RelPath> => replacements.map(({ path }) => path)

const losesContent = ({ local, entry }: Replacement): boolean => !!local && !(entry && sameContent(local, entry))

/** It writes nothing. */
const planPull = ({ kind, box, target: { folder }, files, ancestorsOf, force = false }: PullTask): Pulling<PullPlan> =>
  Effect.gen(function* () {
    const git = yield* Git
    const { pulls } = yield* Fs
    const differing = yield* pulls.compare(folder, files)
    const ancestors = yield* ancestorsOf(pathsOf(differing))
    const taken: Array<Replacement> = []
    const kept: Array<RelPath> = []
    const conflicts: Array<RelPath> = []
    for (const { path, entry, local } of differing) {
      const decision = decide(kind, { ancestor: ancestors.get(path), here: local, there: entry }, force)
      if (decision.action === "keep") kept.push(path)
      if (decision.action === "conflict") conflicts.push(path)
      if (decision.action === "take")
        taken.push({ path, local, entry: entry && withExecutable(entry, decision.isExecutable === true) })
    }
    const unlike = (kind === "plain" ? differing : taken).filter(losesContent)
    const committed = yield* git.committed(folder, pathsOf(unlike))
    const isUncommitted = (one: Replacement): boolean => losesContent(one) && !committed.has(one.path)
    return {
      taken,
      kept,
      conflicts,
      obstacles: yield* pulls.obstaclesTo(folder, taken),
      uncommitted: pathsOf(taken.filter(isUncommitted)),
      edited: kind === "plain" && !force ? yield* pulls.neverMoved(box.key, folder, unlike.filter(isUncommitted)) : [],
    }
  })

/** Why the plan must not be carried out, if it must not. */
const objectionTo = (
  { obstacles, conflicts, edited }: PullPlan,
  task: PullTask,
  terms: Terms,
): { readonly because: string; readonly paths: ReadonlyArray<string> } | undefined => {
  const force = `pass ${terms.set({ force: true })}, which keeps a copy for a week`
  if (conflicts.length > 0) {
    const cure = task.cure ?? `To merge by hand, pull the box's version to another place. To take it, ${force}.`
    return {
      because: `Both sides changed ${someOf(conflicts, PATHS_SHOWN)} since the last sync. ${cure}`,
      paths: conflicts,
    }
  }
  if (obstacles.length > 0)
    return {
      because: `A pull never writes through a link, or deletes what the box did not, and these are in the way of the box's files: ${someOf(obstacles, PATHS_SHOWN)}. Move them, or pull to another place.`,
      paths: obstacles,
    }
  if (edited.length === 0) return undefined
  return {
    because: `It would overwrite local edits in ${someOf(edited, PATHS_SHOWN)}. Commit them, or pull to another place, or ${force}. To get only what the box changed in a dest, pass ${terms.set({ changed: true })}.`,
    paths: edited,
  }
}

export const notPulled = (because: string, paths: ReadonlyArray<string> = [], cause?: unknown): PullError =>
  new PullError({
    message: `NOT PULLED: no local file was changed. ${because}`,
    paths: paths.slice(0, SENT_PATHS_SHOWN),
    cause,
  })

export const asPullError = (error: Effect.Effect.Error<Pulling<never>>): InvalidRequestError | PullError =>
  error._tag === "InvalidRequestError" || error._tag === "PullError" ? error : notPulled(error.message, [], error)

const firstOf = (paths: ReadonlyArray<RelPath>): ReadonlyArray<RelPath> | undefined =>
  paths.length === 0 ? undefined : paths.slice(0, SENT_PATHS_SHOWN)

const filesAmong = (changes: Iterable<readonly [RelPath, Entry | undefined]>): Map<RelPath, Entry> =>
  new Map([...changes].flatMap(([path, entry]) => (entry === undefined ? [] : [[path, entry] as const])))

export const receive = (task: PullTask, ...notes: ReadonlyArray<Note | false>): Pulling<Pulled> =>
  Effect.gen(function* () {
    const { pulls } = yield* Fs
    const { endpoint, files, target } = task
    const { folder, name = TOP } = target
    const plan = yield* planPull(task)
    const { taken, uncommitted } = plan
    const wanted = filesAmong(taken.map(({ path, entry }) => [path, entry]))
    const pulled = (note?: Note | false, brought: Changes = new Map()): Pulled => ({
      brought,
      kept: plan.kept,
      result: {
        ok: true,
        localPath: under(folder, name),
        files: files.size,
        receivedFiles: wanted.size,
        receivedPaths: [...wanted.keys()].slice(0, SENT_PATHS_SHOWN),
        deletedFiles: taken.length - wanted.size || undefined,
        deletedPaths: firstOf(pathsOf(taken).filter((path) => !wanted.has(path))),
        keptPaths: firstOf(plan.kept),
        dryRun: task.dryRun || undefined,
        notes: notesAmong(note, ...notes),
      },
    })

    const objection = objectionTo(plan, task, yield* callerTerms)
    if (task.dryRun) return pulled(objection && { code: "pull-refused", because: objection.because })
    if (objection) return yield* notPulled(objection.because, objection.paths)
    yield* pulls.tidy
    if (taken.length === 0) return yield* Effect.as(pulls.record(folder, filesAmong(files)), pulled())

    const inbox = yield* pulls.inbox(folder, taken)
    if (wanted.size > 0) yield* endpoint.files.read(task.from, wanted, inbox.inlet)
    yield* enterPhase("applying", `applying ${plural(taken.length, "file")}`)
    const arrived = yield* inbox.deliver
    yield* pulls.record(folder, filesAmong([...files, ...arrived]))
    const asOnBox = (path: RelPath): Entry | undefined => {
      const listed = files.get(path)
      const read = arrived.get(path)
      return listed && read && { mode: listed.mode, hash: read.hash, size: read.size }
    }
    return pulled(
      uncommitted.length > 0 && { code: "content-kept", paths: uncommitted, folder: inbox.keptIn },
      new Map(pathsOf(taken).map((path) => [path, asOnBox(path)])),
    )
  }).pipe(Effect.scoped)
