import { createReadStream } from "node:fs"
import { pipeline, type Readable } from "node:stream"
import { createGunzip } from "node:zlib"
import * as Effect from "effect/Effect"
import { Caller, type CallerService } from "../../domain/caller.ts"
import { BoxError } from "../../domain/errors.ts"
import { MB } from "../../domain/limits.ts"
import { messageOf, toMB } from "../../domain/text.ts"
import { randomId } from "../../fs/disk.ts"
import { notStarted, type Starting } from "../start.ts"
import { archiveOf } from "./archive.ts"
import { BUILDS, type Build } from "./builds.ts"
import { type BoxSideFault, marker, probeScript, receiveScript } from "./scripts.ts"

const CHUNK_BYTES = 64 * 1024
const MOST_PIECE_BYTES = 8 * MB
/** Pieces are sized to take about this long: a slow link then shows movement, and a far one loses few round trips. */
const PIECE_MS = 1000
const REPORT_MS = 50

/** A box with no Node, whose shell waits for a script. */
export interface NodelessBox {
  readonly title: string
  readonly root: string
  readonly starting: Starting
}

const INSTALL_NODE = "Node 18 or later there (the package nodejs)"

const cureForUnrunnable = (said: string): string => {
  if (/libstdc\+\+|libgcc/.test(said)) return "Install the package libstdc++ there: apk add libstdc++"
  if (said.includes("/proc is not")) return `Mount it, or install ${INSTALL_NODE}.`
  return `It needs glibc 2.17 or musl, and on x64 a CPU with SSE4.2. Install ${INSTALL_NODE}.`
}

/** What went wrong, and the cure. */
const FAULTS: Record<BoxSideFault, (root: string, said: string) => readonly [string, string]> = {
  tools: () => ["it lacks a program to take boxsync's runtime", `Install coreutils or busybox, or ${INSTALL_NODE}.`],
  platform: () => ["boxsync has no runtime for its platform", `Install ${INSTALL_NODE}.`],
  disk: (root) => [
    `boxsync's runtime cannot be written in ${root}`,
    `It needs 110 MB. Make room if the disk is full, give the box a root that its user may write, or install ${INSTALL_NODE}.`,
  ],
  noexec: (root) => [
    `no program can be run from ${root}, as on a disk that is mounted noexec`,
    `Give the box another root, or install ${INSTALL_NODE}.`,
  ],
  unrunnable: (_, said) => ["boxsync's runtime cannot run there", cureForUnrunnable(said)],
  damaged: () => ["boxsync's runtime was cut short or damaged on its way there", "Nothing was installed. Try again."],
}

const line = (word: Parameters<typeof marker>[0]): string => `${marker(word)}\n`

/** Waits for one of these answers, and fails if the box names a fault or goes away. */
const answer = ({ title, root, starting }: NodelessBox, ...wanted: Array<string>): Effect.Effect<string, BoxError> =>
  Effect.gen(function* () {
    const faults = Object.keys(FAULTS) as Array<BoxSideFault>
    const heard = yield* starting.reached(...wanted, ...faults.map(line))
    if (heard === undefined) {
      const { message } = yield* starting.program.whyEnded
      const during = "The box has no Node, and boxsync was giving it a runtime. No part of one is ever used. Try again."
      return yield* new BoxError({ reason: "cut", message: `${message} ${during}` })
    }
    const fault = faults.find((one) => line(one) === heard)
    if (fault === undefined) return heard
    yield* starting.program.ending
    const [what, cure] = FAULTS[fault](root, starting.said())
    const { message } = notStarted(`There is no Node 18 or later on ${title}, and ${what}`, starting.said(), cure)
    return yield* new BoxError(
      fault === "damaged" ? { reason: "cut", message } : { reason: "unreachable", runtime: fault, message },
    )
  })

const reporter = (
  { starting }: NodelessBox,
  { emit }: CallerService,
  verb: string,
  totalBytes: number,
): ((doneBytes: number) => void) => {
  let toldAt = Number.NEGATIVE_INFINITY
  return (doneBytes) => {
    starting.advance()
    if (performance.now() - toldAt < REPORT_MS) return
    toldAt = performance.now()
    const doneMB = toMB(Math.min(doneBytes, totalBytes))
    const totalMB = toMB(totalBytes)
    const message = `no Node there, ${verb} a runtime: ${doneMB} of ${totalMB} MB`
    void emit({ type: "progress", progress: { phase: "connecting", message, doneMB, totalMB } })
  }
}

/** At least `bytes` of the stream, or the rest of it. */
const takeFrom = (chunks: AsyncIterator<Buffer>, bytes: number): Effect.Effect<Array<Buffer>, BoxError> =>
  Effect.tryPromise({
    try: async () => {
      const taken: Array<Buffer> = []
      for (let size = 0; size < bytes; ) {
        const next = await chunks.next()
        if (next.done) break
        taken.push(next.value)
        size += next.value.length
      }
      return taken
    },
    catch: (cause) => {
      const message = `The runtime for a box with no Node cannot be read (${messageOf(cause)}). Try again.`
      return new BoxError({ reason: "unreachable", runtime: "fetch", message, cause })
    },
  })

const upload = (box: NodelessBox, build: Build, file: string): Effect.Effect<void, BoxError, Caller> =>
  Effect.gen(function* () {
    const { output } = box.starting.program
    output.write(receiveScript(build))
    const isPacked = (yield* answer(box, line("packed"), line("plain"))) === line("packed")
    const report = reporter(box, yield* Caller, "uploading", isPacked ? build.archiveBytes : build.bytes)
    const open = (): Readable => {
      const packed = createReadStream(file, { highWaterMark: CHUNK_BYTES })
      return isPacked ? packed : pipeline(packed, createGunzip({ chunkSize: CHUNK_BYTES }), () => {})
    }
    const source = yield* Effect.acquireRelease(Effect.sync(open), (stream) => Effect.sync(() => stream.destroy()))
    const chunks = source[Symbol.asyncIterator]()
    let sent = 0
    for (let wanted = CHUNK_BYTES; ; ) {
      const piece = yield* takeFrom(chunks, wanted)
      if (piece.length === 0) break
      const bytes = piece.reduce((sum, { length }) => sum + length, 0)
      const began = performance.now()
      output.write(`${bytes}\n`)
      const writing = Effect.forEach(piece, (chunk) =>
        Effect.async<void>((resume) => void output.write(chunk, () => resume(Effect.void))).pipe(
          Effect.tap(() => {
            sent += chunk.length
            report(sent)
          }),
        ),
      )
      // A box that has failed reads no more, so its answer must not wait for the writing.
      yield* Effect.all([writing, answer(box, line("more"))], { concurrency: 2 })
      report(sent)
      const pace = Math.min(4, PIECE_MS / (performance.now() - began))
      wanted = Math.min(MOST_PIECE_BYTES, Math.max(CHUNK_BYTES, bytes * pace))
    }
    output.write("\n")
    yield* answer(box, line("ready"))
  }).pipe(Effect.scoped)

/** Sees that the box has the runtime. Its shell can then start that with `_run`. */
export const provideRuntime = (box: NodelessBox): Effect.Effect<void, BoxError, Caller> =>
  Effect.gen(function* () {
    const needs = ({ platform }: Build): string => line(`needs-${platform}`)
    box.starting.program.output.write(probeScript(randomId()))
    const heard = yield* answer(box, line("ready"), ...BUILDS.map(needs))
    const build = BUILDS.find((one) => needs(one) === heard)
    if (build === undefined) return
    yield* upload(box, build, yield* archiveOf(build, reporter(box, yield* Caller, "fetching", build.archiveBytes)))
  })
