import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Ref from "effect/Ref"
import * as Scope from "effect/Scope"
import type { BoxFault, BoxStep, Endpoint } from "../../box/endpoint.ts"
import { Box } from "../../box/service.ts"
import { failIfStalled, type Stalled, stallMs } from "../../box/stall.ts"
import type { FolderState, Workspace } from "../../box/workspace.ts"
import { Caller, enterPhase, hearing } from "../../domain/caller.ts"
import { BoxError, FsError, type Phase, type SizeLimitError, type SyncError } from "../../domain/errors.ts"
import { child, type RelPath, TOP, under } from "../../domain/path.ts"
import type { LocalPlace, SelectError } from "../../domain/selection.ts"
import type { Snapshot } from "../../domain/snapshot.ts"
import { Tree } from "../../domain/tree.ts"
import { randomId } from "../../fs/disk.ts"
import { UnsteadyError } from "../../fs/hash.ts"
import { trustsEvents } from "../../fs/journal.ts"
import { Fs } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import { exploreExtras } from "./extras.ts"
import { asSyncError, type ObstacleError, obstacleError, type Standing, untouched } from "./failure.ts"
import { checkSteady, gitSettingOf, historyOf, planHistory } from "./history.ts"
import { observe } from "./local-facts.ts"
import { makePlan } from "./plan.ts"
import { checkKnownToBox, checkNotPruningAll, checkNotPruningRoot } from "./refusals.ts"
import { isFirstSync, type SyncedTree, type TreeTask } from "./task.ts"

/** How often a sync starts again because a file went away, or changed kind, under it. */
const MOST_RESTARTS = 2
/** Only the upload of a runtime shows movement as an agent starts, so a short stall limit does not hold for it. */
const LEAST_CONNECT_MS = 15_000

type AttemptError = BoxFault | Stalled | SelectError | SizeLimitError | ObstacleError

type Advance = (change: (standing: Standing) => Partial<Standing>) => Effect.Effect<void>

const open = (
  task: TreeTask,
  advance: Advance,
  trustsEvents: boolean,
): Effect.Effect<[Endpoint, RelPath, Workspace], AttemptError, Box | Fs | Caller | Scope.Scope> =>
  Effect.gen(function* () {
    const { request, from, isPartial, syncId, willSeed = false } = task
    let reports = 0
    const connecting = hearing((event, passOn) => {
      reports++
      return passOn(event)
    })((yield* Box).connect(task.box))
    const endpoint = yield* failIfStalled(() => reports, Math.max(yield* stallMs, LEAST_CONNECT_MS))(connecting)
    const dest = yield* task.destOn(endpoint)
    yield* advance(() => ({ remotePath: under(endpoint.root, dest) }))
    const isFileInside = dest === TOP || /\/\.?$/.test(request.dest)
    const { isLongLived } = yield* Fs
    const spec = {
      dest,
      from,
      isFileInside,
      isPartial,
      seed: task.seed?.dest,
      scratch: task.seed?.scratch,
      willSeed,
      syncId,
      isWatched: isLongLived && !task.isFullScan,
      trustsEvents,
      isHeld: task.heldFor !== undefined,
    }
    return [endpoint, dest, yield* endpoint.workspace(spec)]
  })

/** Hashes what the scan could not, unless it must all be uploaded anyway: a new dest reads each file once. */
const hash = ({ request, from }: TreeTask, workspace: Workspace, snapshot: Snapshot): BoxStep<Snapshot, FsError> =>
  Effect.gen(function* () {
    const isPutOff =
      !snapshot.isHashed && !request.dryRun && !gitSettingOf(request, snapshot.selection) && (yield* workspace.isBare)
    yield* enterPhase("hashing")
    const hashed = isPutOff ? snapshot : yield* snapshot.hashed
    if (from.file === undefined || hashed.tree.size > 0) return hashed
    const cause = new UnsteadyError(from.given)
    return yield* new FsError({ message: cause.message, cause })
  })

/** The tree under the box's names, which for one file need not be the local one. */
const wantedTree = ({ file }: LocalPlace, workspace: Workspace, tree: Tree): BoxStep<Tree> => {
  const entry = file && tree.get(file)
  if (file === undefined || entry === undefined) return Effect.succeed(tree)
  return Effect.map(workspace.opened, ({ fileName = file }) => Tree.of(new Map([[fileName, entry]])))
}

const attempt = (
  task: TreeTask,
  standing: Ref.Ref<Standing>,
  trustsEvents: boolean,
): Effect.Effect<SyncedTree, AttemptError, Box | Git | Fs | Caller | Scope.Scope> =>
  Effect.gen(function* () {
    const { request, seed } = task
    const advance: Advance = (change) => Ref.update(standing, (old) => ({ ...old, ...change(old) }))
    yield* advance(({ state, files, perhapsWritten }) => ({
      perhapsWritten: state === "old" ? perhapsWritten : [...perhapsWritten, ...files],
    }))
    const { state: stateBefore } = yield* Ref.get(standing)

    // The box scans its side while this one selects and scans.
    yield* enterPhase("selecting")
    const opening = yield* Effect.forkScoped(open(task, advance, trustsEvents))
    yield* Effect.yieldNow()
    const found = yield* task.snapshot
    if (task.guard) yield* task.guard.observe(found)
    const history = yield* historyOf(task, found)
    yield* enterPhase("connecting")
    const [endpoint, dest, workspace] = yield* Fiber.join(opening)
    const scanned = yield* hash(task, workspace, found)
    const { selection } = scanned
    // Both sides look at the other files while the edits that the events named are on their way.
    const sweeping = trustsEvents ? Fiber.succeed(false) : yield* Effect.forkScoped(scanned.hasMissed)

    yield* enterPhase("comparing")
    if (seed === undefined) yield* checkNotPruningAll(request, dest, scanned.tree)
    const wanted = yield* wantedTree(task.from, workspace, scanned.tree)
    const {
      differences,
      repository,
      extras: outermost,
    } = yield* workspace.compare(wanted, {
      scope: [...(dest === TOP ? [] : selection.staleScope), ...selection.facts.unknownPaths],
      dryRun: request.dryRun,
      commitSha: selection.facts.commitSha,
      ahead: selection.facts.ahead,
      clone: seed?.clone(wanted),
      exclude: request.exclude && [...request.exclude],
      inPlace: request.inPlace,
      force: request.force,
      history: history?.stamp,
    })
    const opened = yield* workspace.opened
    yield* advance(() => ({ remotePath: under(endpoint.root, child(opened.folder, opened.fileName ?? TOP)) }))
    yield* checkNotPruningRoot(request, opened.folder)
    yield* checkKnownToBox(selection, outermost.extras)
    // Git on the box would not see a deletion while the old file is still there.
    const isTidy = task.isTidy || history !== undefined
    const needsAll = request.prune || isTidy || seed !== undefined
    const search = { selection, wanted, needsAll, seeksStale: opened.folder !== TOP }
    const { extras, seen, leftovers } = yield* exploreExtras(workspace, outermost, search)
    yield* workspace.expectExtras(seen)

    const update = yield* planHistory(history, repository, scanned, under(endpoint.root, opened.folder))
    const plan = makePlan(
      { ...task, isTidy },
      { wanted, differences, leftovers, historyBytes: update?.pack.bytes ?? 0 },
    )
    yield* advance(() => ({ files: plan.changed }))
    if (task.guard) yield* task.guard.approve(scanned, plan)
    if (plan.obstacle) return yield* Effect.flip(obstacleError(task, yield* Ref.get(standing), plan, plan.obstacle))

    const snapshot = yield* Effect.ensuring(
      Effect.tap(workspace.stage(scanned, plan.uploads), ({ tree }) =>
        update ? Effect.andThen(checkSteady(update, scanned.tree, tree), workspace.stageHistory(update)) : Effect.void,
      ),
      advance(({ uploadedBytes }) => ({ uploadedBytes: uploadedBytes + workspace.uploadedBytes() })),
    )
    const local = yield* observe(snapshot, wanted, plan.changed, seed === undefined && isFirstSync(opened))
    // What an earlier attempt may have written stays written.
    const onState = (state: FolderState): Effect.Effect<void> =>
      advance(() => ({ state: state === "partial" || stateBefore === "old" ? state : stateBefore }))
    const applied = yield* workspace.apply(snapshot, plan.deletions, onState)
    const hasMissed = (yield* Fiber.join(sweeping)) || applied.hasMissed
    return {
      dest,
      snapshot,
      history,
      opened,
      extras,
      plan,
      local,
      applied: { ...applied, hasMissed },
      standing: yield* Ref.get(standing),
      ended: endpoint.ended,
    }
  })

const isUnsteady = (error: AttemptError): boolean => error instanceof FsError && error.cause instanceof UnsteadyError

/** Runs the work once more if the connection was cut and the retry is still unused. */
export const retryOnce =
  (hasRetried: Ref.Ref<boolean>, onRetry: (because: string) => Effect.Effect<void>) =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
    Effect.catchAll(work, (error) =>
      Effect.gen(function* () {
        const isCut = error instanceof BoxError && error.reason === "cut"
        if (!isCut || (yield* Ref.getAndSet(hasRetried, true))) return yield* Effect.fail(error)
        return yield* Effect.andThen(onRetry(error.message), work)
      }),
    )

/** What an attempt has opened closes with it, unless it succeeded and is to be held. */
const scopedUnlessHeld =
  (heldFor: Scope.Scope | undefined) =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, Exclude<R, Scope.Scope>> =>
    heldFor === undefined
      ? Effect.scoped(work)
      : Effect.flatMap(Scope.fork(heldFor, ExecutionStrategy.sequential), (own) =>
          Effect.onError(Scope.extend(work, own), (cause) => Scope.close(own, Exit.failCause(cause))),
        )

/** A second pass has sent what the events had missed. A dry run's second pass tells all by itself. */
const bothPasses = (first: SyncedTree, second: SyncedTree, { request }: TreeTask): SyncedTree => {
  if (request.dryRun) return second
  const { changed, pruned, overwritten = [], keptBranches = [], clone } = first.applied
  const applied = {
    ...second.applied,
    changed: changed + second.applied.changed,
    pruned: pruned + second.applied.pruned,
    overwritten: [...overwritten, ...(second.applied.overwritten ?? [])],
    keptBranches: [...keptBranches, ...(second.applied.keptBranches ?? [])],
    clone,
  }
  const plan = { ...second.plan, deletions: new Map([...first.plan.deletions, ...second.plan.deletions]) }
  return { ...second, opened: first.opened, plan, applied }
}

/** The one pipeline: snapshot, compare, plan, stage, apply. */
export const syncTree = (task: TreeTask): Effect.Effect<SyncedTree, SyncError, Box | Git | Fs | Caller> =>
  Effect.gen(function* () {
    const standing = yield* Ref.make(untouched(task.remotePath))
    let phase: Phase = "selecting"
    const pass = (
      ofPass: TreeTask,
      trustsEvents: boolean,
    ): Effect.Effect<SyncedTree, AttemptError, Box | Git | Fs | Caller> =>
      attempt(ofPass, standing, trustsEvents).pipe(
        scopedUnlessHeld(task.heldFor),
        Effect.retry({ while: isUnsteady, times: MOST_RESTARTS }),
        retryOnce(task.hasRetried, (retriedBecause) => Ref.update(standing, (old) => ({ ...old, retriedBecause }))),
      )
    const passes = Effect.gen(function* () {
      const first = yield* pass(task, trustsEvents((yield* Caller).env))
      if (!first.applied.hasMissed) return first
      // Under an id of its own, so that what it keeps is told apart from what the first one kept.
      return bothPasses(first, yield* pass({ ...task, syncId: randomId() }, true), task)
    })
    return yield* passes.pipe(
      hearing((event, passOn) => {
        if (event.type === "progress") phase = event.progress.phase
        return passOn(event)
      }),
      Effect.catchAll((error) =>
        Effect.flatMap(Ref.get(standing), (now) => Effect.flip(asSyncError(task, now, phase, error))),
      ),
    )
  })
