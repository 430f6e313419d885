import * as Effect from "effect/Effect"
import { Caller } from "../../domain/caller.ts"
import type { Differences } from "../../domain/comparison.ts"
import { sameContent } from "../../domain/entry.ts"
import { FsError } from "../../domain/errors.ts"
import { MB } from "../../domain/limits.ts"
import type { RelPath } from "../../domain/path.ts"
import type { SelectError } from "../../domain/selection.ts"
import type { Snapshot } from "../../domain/snapshot.ts"
import { plural, toMB } from "../../domain/text.ts"
import { malformed, WireError } from "../../domain/wire-error.ts"
import type { HashedFile } from "../../fs/hash.ts"
import { Sender } from "../../fs/send.ts"
import { inSlices } from "../../fs/service.ts"
import { type Distance, Outflow } from "../../wire/outflow.ts"
import type { Codec } from "../../wire/packing.ts"
import { LIST_QUALITY, Signature, Signed } from "../../wire/sync-messages.ts"
import type { BoxStep, FileEntries } from "../endpoint.ts"
import type { Link } from "../link.ts"
import { failIfStalled, stallMs } from "../stall.ts"

/** A smaller upload is compressed well whatever the link, since measuring the link would cost more. */
const LEAST_WORTH_MEASURING = MB
const MOST_NEAR_MS = 10

const MOST_UNCROWDED = 3

/** They share this process's memory, whichever calls they belong to. */
const underWay = new Set<Uploader>()

/** The box must be idle meanwhile, or it seems farther than it is. */
export const measureDistance = (link: Link): Effect.Effect<Distance> =>
  Effect.promise(async () => ((await link.answersWithin(MOST_NEAR_MS)) ? "near" : "far"))

/** Sends files to the box's stage. */
export class Uploader {
  private outflow: Outflow | undefined
  private signatures: ReadonlyMap<RelPath, Buffer> = new Map()
  private readonly totalBytes: number

  constructor(
    private readonly link: Link,
    private readonly uploads: FileEntries,
  ) {
    this.totalBytes = [...uploads.values()].reduce((sum, { size }) => sum + size, 0)
  }

  get wireBytes(): number {
    return this.outflow?.wireBytes ?? 0
  }

  /** Settles with the box how hard to compress, and what to send deltas against. */
  prepare(differences: Differences, known: Distance | undefined, codec: Codec): BoxStep<void> {
    return Effect.gen(this, function* () {
      this.report(yield* Caller, 0)
      const deltas = [...this.uploads.keys()].filter((path) => differences.get(path) === "delta")
      const distance = known ?? (this.totalBytes < LEAST_WORTH_MEASURING ? "far" : yield* measureDistance(this.link))
      this.outflow = new Outflow(this.link.channel, distance, codec, () => underWay.size > MOST_UNCROWDED)
      if (deltas.length > 0) this.signatures = yield* this.askSignatures(deltas)
    })
  }

  /** Gives the files that were not as the snapshot had them, or that it had not read: each as it went. */
  send(snapshot: Snapshot): BoxStep<ReadonlyMap<RelPath, HashedFile>, SelectError> {
    return Effect.gen(this, function* () {
      const caller = yield* Caller
      const outflow = this.outflow as Outflow
      const sourceOf = yield* snapshot.open([...this.uploads.keys()])
      yield* Effect.addFinalizer(() => Effect.sync(() => underWay.delete(this)))
      underWay.add(this)
      let sender: Sender | undefined
      const readBytes = (): number => sender?.readBytes ?? 0
      const sending = inSlices(
        async (slices) => {
          const readings = new Map<RelPath, HashedFile>()
          sender = new Sender(outflow, slices)
          for (const [path, entry] of this.uploads) {
            const signature = this.signatures.get(path)
            const known = await sender.send({ path, entry, source: await sourceOf(path), signature })
            if (known !== undefined && !sameContent(known, entry)) readings.set(path, known)
          }
          this.report(caller, this.totalBytes)
          await outflow.finish()
          return readings
        },
        () => this.report(caller, readBytes()),
      )
      return yield* sending.pipe(
        Effect.catchIf(
          (error) => error instanceof FsError && error.cause instanceof WireError,
          ({ cause }) => this.link.explain(cause),
        ),
        failIfStalled(() => this.link.channel.receivedBytes + outflow.wireBytes + readBytes(), yield* stallMs),
      )
    }).pipe(Effect.scoped)
  }

  private report({ emit }: Caller["Type"], doneBytes: number): void {
    const doneMB = toMB(Math.min(doneBytes, this.totalBytes))
    const totalMB = toMB(this.totalBytes)
    const message = `uploading ${doneMB} of ${totalMB} MB in ${plural(this.uploads.size, "file")}`
    void emit({ type: "progress", progress: { phase: "uploading", message, doneMB, totalMB } })
  }

  private askSignatures(paths: ReadonlyArray<RelPath>): BoxStep<ReadonlyMap<RelPath, Buffer>> {
    const { link } = this
    const asking = Effect.gen(function* () {
      const awaited = new Set(paths)
      const signatures = new Map<RelPath, Buffer>()
      yield* link.send({ type: "sign", paths: [...paths] }, undefined, LIST_QUALITY)
      for (;;) {
        const message = yield* link.receive(Signature, Signed)
        if (message.type === "signed") return signatures
        if (!awaited.delete(message.path)) return yield* link.explain(malformed("a signature unasked"))
        signatures.set(message.path, message.body)
      }
    })
    return Effect.flatMap(stallMs, (ms) => failIfStalled(() => link.channel.receivedBytes, ms)(asking))
  }
}
