import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { LinkError } from "../../box/link.ts"
import { failIfStalled, type Stalled, stallMs } from "../../box/stall.ts"
import { type Entry, sameContent } from "../../domain/entry.ts"
import { FsError } from "../../domain/errors.ts"
import { MB } from "../../domain/limits.ts"
import { type RelPath, under } from "../../domain/path.ts"
import type { SelectError, Selection, Source } from "../../domain/selection.ts"
import { malformed, WireError } from "../../domain/wire-error.ts"
import { Sender } from "../../fs/send.ts"
import { inSlices } from "../../fs/service.ts"
import { type Distance, Outflow } from "../../wire/outflow.ts"
import { Signature, Signed } from "../../wire/sync-messages.ts"
import type { Comparison } from "./compare.ts"
import type { Plan } from "./plan.ts"
import type { Session, Talking } from "./session.ts"
import type { Task } from "./task.ts"

/** A smaller upload is compressed well whatever the link, since measuring the link would cost more. */
const LEAST_WORTH_MEASURING = MB
const MOST_NEAR_MS = 5

/** Files that were not as the scan had them, or that it had not read: each as it went. */
export type Amendments = ReadonlyMap<RelPath, Entry>

/** Where to read each of these wanted paths, for as long as the scope lasts. */
export const openSources = (
  { place }: Task,
  selection: Selection,
  paths: ReadonlyArray<RelPath>,
): Effect.Effect<(path: RelPath) => Source | Promise<Source>, SelectError, Scope.Scope> =>
  Effect.gen(function* () {
    const isFixed = (path: RelPath): boolean => selection.fixed.has(path) && !selection.fromDisk.has(path)
    const readFixed = yield* selection.open(paths.filter(isFixed))
    return (path) => (isFixed(path) ? readFixed(path) : under(selection.folder, place.file ?? path))
  })

const askSignatures = (session: Session, paths: ReadonlyArray<RelPath>): Talking<ReadonlyMap<RelPath, Buffer>> =>
  Effect.gen(function* () {
    const [awaited, signatures] = [new Set(paths), new Map<RelPath, Buffer>()]
    yield* session.send({ type: "sign", paths })
    for (;;) {
      const message = yield* session.receive(Signature, Signed)
      if (message.type === "signed") return signatures
      if (!awaited.delete(message.path)) return yield* session.link.explain(malformed("a signature unasked"))
      signatures.set(message.path, message.body)
    }
  })

const measureDistance = ({ box }: Task, session: Session, { uploadBytes }: Plan): Talking<Distance> =>
  Effect.gen(function* () {
    if (box.kind === "local" || box.kind === "dir") return "same"
    if (uploadBytes < LEAST_WORTH_MEASURING) return "far"
    const began = performance.now()
    yield* askSignatures(session, [])
    return performance.now() - began < MOST_NEAR_MS ? "near" : "far"
  })

/** What must be settled with the box before content flows. */
export interface Route {
  readonly distance: Distance
  readonly signatures: ReadonlyMap<RelPath, Buffer>
}

export const prepareRoute = (task: Task, session: Session, { differences }: Comparison, plan: Plan): Talking<Route> =>
  Effect.gen(function* () {
    const deltas = [...plan.uploads.keys()].filter((path) => differences.get(path) === "delta")
    const distance = yield* measureDistance(task, session, plan)
    return { distance, signatures: deltas.length === 0 ? new Map() : yield* askSignatures(session, deltas) }
  })

/** Streams the content that the box lacks into its stage. */
export const upload = (
  task: Task,
  { link }: Session,
  selection: Selection,
  { uploads, uploadBytes }: Plan,
  { distance, signatures }: Route,
): Effect.Effect<Amendments, LinkError | Stalled | SelectError> =>
  Effect.gen(function* () {
    const { tracker, place, source } = task
    const sourceOf = yield* openSources(task, selection, [...uploads.keys()])
    const outflow = new Outflow(link.channel, distance)
    const sending = inSlices(async (slices) => {
      const amendments = new Map<RelPath, Entry>()
      const sender = new Sender(outflow, slices)
      tracker.upload = { doneBytes: () => sender.readBytes, totalBytes: uploadBytes, files: uploads.size }
      for (const [path, entry] of uploads) {
        const known = await sender.send({ path, entry, source: await sourceOf(path), signature: signatures.get(path) })
        if (known === undefined || sameContent(known, entry)) continue
        if (selection.fixed.get(path) === entry) throw new Error(`The local content of ${path} does not match its id.`)
        source.cache.learn(place.file ?? path, known)
        amendments.set(place.file ?? path, known.mode === entry.mode ? known : { ...known, mode: entry.mode })
      }
      await sender.finish()
      return amendments
    })
    const movement = (): number => link.channel.receivedBytes + outflow.wireBytes + tracker.upload.doneBytes()
    return yield* sending.pipe(
      Effect.catchIf(
        (error) => error instanceof FsError && error.cause instanceof WireError,
        ({ cause }) => link.explain(cause),
      ),
      failIfStalled(movement, stallMs()),
      Effect.ensuring(
        Effect.sync(() => {
          tracker.uploadedBytes += outflow.wireBytes
        }),
      ),
    )
  }).pipe(Effect.scoped)
