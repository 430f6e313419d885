// A check's start on one box: the sync of dest, and what the change is.

import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import { emit, hearing } from "../../domain/caller.ts"
import type { CheckRequest } from "../../domain/check.ts"
import type { Note, NoteCode, Unworded } from "../../domain/notes.ts"
import { shown, TOP } from "../../domain/path.ts"
import type { Shard } from "../../domain/shard.ts"
import type { Snapshot } from "../../domain/snapshot.ts"
import type { SyncResult } from "../../domain/sync-result.ts"
import { Fs } from "../../fs/service.ts"
import { Git } from "../../git/service.ts"
import { commandCall, type ExecDefaults } from "../exec/exec.ts"
import { forwardAny } from "../ports.ts"
import { commandOfShard, leftToSetup } from "../prepare/trees.ts"
import { baselineChoice } from "../sync/baseline.ts"
import { checkoutOf, type SyncOutcome, syncTrees } from "../sync/sync.ts"
import type { SyncGuard } from "../sync/task.ts"
import { type Change, changeBetween } from "./change.ts"
import type { CheckBox, Checking } from "./clean-room.ts"
import { type CheckPlan, planCheck } from "./plan.ts"
import { type BaseVersions, baseVersions, ownVersion, type Version } from "./versions.ts"

/** A check that is ready for its first trial. */
export interface OpenCheck {
  readonly box: CheckBox
  readonly sync: Unworded<SyncResult>
  readonly own: Version
  /** What it is compared with, or why there is nothing. */
  readonly against: Either.Either<BaseVersions & { readonly change: Change }, string>
}

/** A check is about uncommitted changes, and raises a doubt where ignored settings matter. */
const BESIDE_THE_POINT: ReadonlySet<NoteCode> = new Set(["uncommitted", "settings-ignored"])

const syncShown = ({ within }: CheckPlan, { result, own }: SyncOutcome): Unworded<SyncResult> => {
  // A sync of the top would send what only the subfolder's own rules keep home.
  const mustNotSync = within !== TOP && own.snapshot.selection.facts.excluded.length > 0
  const isKept = ({ code, fix }: Note): boolean =>
    !BESIDE_THE_POINT.has(code) && !(mustNotSync && fix?.operation === "sync")
  return { ...result, notes: result.notes?.filter(isKept) }
}

const baseAt = (revision: string, plan: CheckPlan): Checking<Snapshot> =>
  Effect.gen(function* () {
    const place = yield* (yield* Fs).locate(plan.localPath)
    // A working tree is sent with the submodules that it has, so the baseline must have them too.
    const submodules = plan.commit === undefined || plan.submodules
    const checkout = yield* checkoutOf(place, baselineChoice({ ...plan, submodules, baseline: revision }), "baseline")
    const known = yield* checkout.snapshot
    // A commit does not change, but the ignored files that go with it and the submodules that are checked out do.
    const { fromDisk, project, facts } = known.selection
    const mayDiffer =
      fromDisk.size + facts.submodulesMissing.length > 0 || plan.include?.length || project.include?.length
    return yield* (mayDiffer ? yield* checkout.fullSnapshot : known).hashed
  })

/** A dry run ends after the sync, and holds nothing. `protection` is that of a watch, which this sync must not lift. */
export const openCheck = (
  request: CheckRequest,
  defaults: ExecDefaults,
  shard: Shard,
  protection?: SyncGuard,
): Checking<OpenCheck, Scope.Scope> =>
  Effect.gen(function* () {
    const git = yield* Git
    const plan = yield* planCheck(request)
    const findRevision = yield* Effect.cached(git.branchPoint(plan.localPath, plan.base, plan.commit))
    // A wrong name must not wait for the first failing test to be noticed.
    if (plan.base !== undefined) yield* findRevision
    const findBase = Effect.flatMap(findRevision, (revision) =>
      Effect.map(baseAt(revision, plan), (base) => ({ revision, base })),
    )
    const finding = yield* Effect.fork(hearing(() => {})(findBase))
    // Nothing is sent for want of a command.
    const observe: SyncGuard["observe"] = (snapshot) =>
      Effect.flatMap(ownVersion(plan, snapshot, []), ({ commands }) =>
        Effect.forEach(commands, ({ cmd }) => commandOfShard(cmd, shard)),
      )
    const guard: SyncGuard = {
      observe: (snapshot) => Effect.andThen(observe(snapshot), protection?.observe(snapshot) ?? Effect.void),
      approve: (...planned) => protection?.approve(...planned) ?? Effect.void,
    }
    const synced = yield* syncTrees(plan, { isTidy: true, isFullScan: true, findMadeLater: leftToSetup(plan), guard })
    const sync = syncShown(plan, synced)
    yield* emit({ type: "synced", result: sync })

    const found = yield* Fiber.join(finding).pipe(
      Effect.flatMap(({ revision, base }) => changeBetween(revision, base, synced.own.snapshot)),
      Effect.either,
    )
    const change = Either.getOrUndefined(found)
    const changed = change?.files.map(({ path }) => path) ?? []
    const own = yield* ownVersion(plan, change?.own ?? synced.own.snapshot, changed)
    const versions = change && (yield* baseVersions(plan, own, change))
    const against: OpenCheck["against"] =
      change === undefined || versions === undefined
        ? Either.left(Either.isLeft(found) ? found.left.message : "")
        : versions.baseline.commands.length === 0
          ? Either.left(`The folder ${plan.within} is new since ${change.revision}. Check from a folder above it.`)
          : Either.right({ ...versions, change })

    const dest = synced.own.opened.folder
    const call = yield* commandCall({ ...plan, cmd: "", cwd: shown(dest), baseline: true }, defaults)
    if (!plan.dryRun) yield* Effect.andThen(call.endpoint.holdCheckTrees(dest), forwardAny(plan))
    return { box: { plan, synced, call, shard, doing: (work) => work, filled: new Map() }, sync, own, against }
  })
