import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import { enterPhase } from "../../domain/caller.ts"
import type { Difference, Differences, ExtrasListing } from "../../domain/comparison.ts"
import { FOLDER } from "../../domain/entry.ts"
import { BoxError, FsError } from "../../domain/errors.ts"
import { type RelPath, TOP, under } from "../../domain/path.ts"
import { encodeChanges } from "../../domain/rows.ts"
import type { Tree } from "../../domain/tree.ts"
import { malformed } from "../../domain/wire-error.ts"
import { machineId, randomId } from "../../fs/disk.ts"
import { UnsteadyError } from "../../fs/hash.ts"
import { isPrivateFolder, lineageOf } from "../../fs/lineage.ts"
import { onDisk } from "../../fs/service.ts"
import type { Message } from "../../wire/fields.ts"
import { Repository } from "../../wire/history-messages.ts"
import type { WireMessage } from "../../wire/messages.ts"
import type { Distance } from "../../wire/outflow.ts"
import { HAS_ZSTD } from "../../wire/packing.ts"
import * as Wire from "../../wire/sync-messages.ts"
import type { BoxFault, BoxStep } from "../endpoint.ts"
import type { Link } from "../link.ts"
import { failIfStalled, replyMs, stallMs } from "../stall.ts"
import type { Applied, Workspace, WorkspaceSpec } from "../workspace.ts"
import { BEAT_MS, exploredAmong, exploreOn, keepLockAlive, receiveExtras } from "./extras.ts"
import { sendHistory } from "./history.ts"
import type { LastSync } from "./last-sync.ts"
import { decoded, sourceName } from "./read.ts"
import { measureDistance, Uploader } from "./upload.ts"

const failIfUnsteady = (message: { type: string; path?: string }): Effect.Effect<void, FsError> => {
  if (message.path === undefined) return Effect.void
  const cause = new UnsteadyError(message.path)
  return new FsError({ message: `On the box, ${cause.message}`, cause })
}

const differencesIn = (body: Buffer, wanted: Tree): Differences => {
  const differences = Wire.DIFFERENCES.decode(body)
  for (const path of differences.keys())
    if (!wanted.has(path)) throw malformed(`a request for ${path}, which is not selected`)
  return differences
}

const NO_EXTRAS: ExtrasListing = { extras: new Map(), ignoreFiles: [], written: [], made: [] }

/** What a box that has nothing would answer. */
const allDiffering = (wanted: Tree): Differences => {
  const differences = new Map<RelPath, Difference>()
  wanted.forEach(({ mode }, path) => void differences.set(path, mode === FOLDER ? "onBox" : "upload"))
  return differences
}

/** The client's side of the messages that `wire/sync-messages.ts` draws. */
export const openWorkspace = (
  link: Link,
  spec: WorkspaceSpec,
  lastSync: LastSync,
  isLocal: boolean,
): Effect.Effect<Workspace, BoxFault | FsError, Scope.Scope> =>
  Effect.gen(function* () {
    const { from, isPartial } = spec
    const scope = yield* Effect.scope
    const stall = yield* stallMs
    const reply = yield* replyMs
    const heard = (): number => link.channel.receivedBytes
    const unlessStalled = failIfStalled(heard, stall)
    const unlessUnanswered = failIfStalled(heard, reply)
    const send = (message: WireMessage, body?: Buffer): BoxStep<void> =>
      unlessStalled(link.send(message, body, Wire.LIST_QUALITY))
    const source = sourceName(from.folder)
    const base = isPartial ? undefined : lastSync.base()
    const isSameMachine = link.hello.machine === machineId()

    yield* link.send({
      type: "open",
      dest: spec.dest,
      file: from.file && { name: from.file, isInside: spec.isFileInside },
      syncId: spec.syncId,
      base: base?.id,
      isPartial,
      baselineOf: spec.seed,
      scratch: spec.scratch,
      hasBaseline: spec.willSeed,
      lineage: isSameMachine ? yield* onDisk(() => lineageOf(under(from.folder, from.file ?? TOP))) : undefined,
      isPrivate: yield* onDisk(() => isPrivateFolder(from.folder)),
      useJournal: spec.isWatched,
      trustsEvents: spec.trustsEvents || undefined,
      isHeld: spec.isHeld || undefined,
      beatMs: Math.floor(Math.min(BEAT_MS, stall / 8, reply / 8)),
    })
    yield* keepLockAlive(link)
    const opened = Fiber.join(yield* Effect.forkScoped(unlessStalled(link.receive(Wire.Opened))))

    /** Names the wanted tree on both sides. */
    let treeId = ""
    let differences: Differences = new Map()
    /** The box's last word comes at once if nothing differs, and in a dry run. */
    let early: { readonly applied: Applied; readonly isDry: boolean } | undefined
    let uploader: Uploader | undefined
    let distance: Distance | undefined = isLocal ? "same" : undefined
    let historyBytes = 0
    /** The box's word that it has all that was sent. */
    let receipt: Effect.Effect<void, BoxFault | FsError> = Effect.suspend(() =>
      Effect.flatMap(link.receive(Wire.Received, Wire.Unsteady), failIfUnsteady),
    )

    const lastWord = (patiently: typeof unlessStalled): BoxStep<Applied> =>
      Effect.flatMap(patiently(link.receive(Wire.Cloning, Wire.Finished)), (message) =>
        message.type === "finished"
          ? Effect.succeed(message)
          : Effect.andThen(enterPhase("cloning"), lastWord(patiently)),
      )

    const compare: Workspace["compare"] = (wanted, options) =>
      Effect.gen(function* () {
        const changes = base?.tree.changesTo(wanted)
        const known = isPartial ? undefined : lastSync.extras()
        treeId = base !== undefined && changes?.size === 0 ? base.id : randomId()
        const request: Message<typeof Wire.Compare> = {
          ...options,
          type: "compare",
          next: treeId,
          files: wanted.size,
          explore: exploredAmong(known?.extras),
          extras: known?.digest,
          source,
        }
        const isDry = options.dryRun === true
        const isPlain = base === undefined && wanted.size > 0 && !isDry && options.history === undefined
        if (isPlain && (yield* opened).takesAll) {
          distance ??= yield* measureDistance(link)
          yield* send({ ...request, sendsAll: true }, encodeChanges(wanted.toMap()))
          differences = allDiffering(wanted)
          return { differences, repository: undefined, extras: NO_EXTRAS }
        }
        // This goes before the box has answered, so that a sync with nothing to do takes one round trip.
        if (base && changes) yield* send({ ...request, base: base.id }, encodeChanges(changes))
        if (!(base && (yield* opened).knowsBase)) yield* send(request, encodeChanges(wanted.toMap()))
        yield* opened
        const repository = options.history === undefined ? undefined : yield* unlessStalled(link.receive(Repository))
        const differing = yield* unlessStalled(link.receive(Wire.Differences))
        differences = yield* decoded(link, () => differencesIn(differing.body, wanted))
        const extras = yield* receiveExtras(link, known?.extras)
        const isSame = differences.size === 0 && (repository === undefined || repository.standing === "current")
        if (isSame || isDry) early = { applied: yield* lastWord(unlessStalled), isDry }
        return { differences, repository, extras }
      })

    const stage: Workspace["stage"] = (snapshot, uploads) =>
      Effect.gen(function* () {
        if (early !== undefined) return snapshot
        uploader = new Uploader(link, uploads)
        yield* uploader.prepare(differences, distance, HAS_ZSTD && (yield* opened).takesZstd ? "zstd" : "brotli")
        // The box is heard all through the upload, so that a full disk ends it at once.
        receipt = Fiber.join(yield* Effect.forkIn(receipt, scope))
        const readings = yield* Effect.raceFirst(uploader.send(snapshot), Effect.andThen(receipt, Effect.never))
        if (readings.size === 0) return snapshot
        treeId = randomId()
        return yield* onDisk(() => snapshot.amended(readings))
      })

    const burst: Workspace["apply"] = (_, deletions, onState) =>
      Effect.gen(function* () {
        yield* onState("unknown")
        const isBoxsOwnWord = (error: unknown): boolean =>
          error instanceof FsError || (error instanceof BoxError && error.reason === "failed")
        yield* send({ type: "apply", next: treeId }, Wire.DELETIONS.encode(deletions)).pipe(
          Effect.andThen(unlessStalled(receipt)),
          Effect.andThen(enterPhase("applying")),
          Effect.andThen(Effect.flatMap(unlessUnanswered(link.receive(Wire.Bursting, Wire.Unsteady)), failIfUnsteady)),
          Effect.tapError((error) => (isBoxsOwnWord(error) ? onState("old") : Effect.void)),
        )
        yield* onState("partial")
        return yield* lastWord(unlessUnanswered)
      })

    const apply: Workspace["apply"] = (staged, deletions, onState) =>
      Effect.gen(function* () {
        const settled = early?.isDry || deletions.size === 0 ? early?.applied : undefined
        // The sync is complete even if the release never arrives: the box lets go when the stream ends.
        if (settled && !spec.isHeld) yield* Effect.ignore(link.send({ type: "release" }))
        const applied = settled ?? (yield* burst(staged, deletions, onState))
        if (early?.isDry) return applied
        if (isPartial) lastSync.keepPart(staged.tree)
        else lastSync.keepWhole({ tree: staged.tree, id: treeId })
        return applied
      })

    return {
      opened: Effect.map(opened, ({ folder, fileName, isNew, source: lastSource }) => ({
        folder,
        fileName,
        isNew,
        source,
        lastSource,
      })),
      isBare: base === undefined ? Effect.map(opened, ({ isBare }) => isBare) : Effect.succeed(false),
      compare,
      explore: (folders) => exploreOn(link, folders),
      expectExtras: (extras) => Effect.sync(() => isPartial || lastSync.keepExtras(extras)),
      stage,
      stageHistory: (update) =>
        early
          ? Effect.void
          : Effect.raceFirst(
              sendHistory(link, update, (bytes) => {
                historyBytes += bytes
              }),
              Effect.andThen(receipt, Effect.never),
            ),
      uploadedBytes: () => (uploader?.wireBytes ?? 0) + historyBytes,
      apply,
    }
  })
