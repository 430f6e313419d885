import { hostname } from "node:os"
import * as Effect from "effect/Effect"
import { emit } from "../../domain/caller.ts"
import type { ContentInlet } from "../../domain/content.ts"
import { type Entry, FOLDER, LINK, UNREAD } from "../../domain/entry.ts"
import type { Glob } from "../../domain/glob.ts"
import { MOST_FILES } from "../../domain/limits.ts"
import { enclosing, parentOf, type RelPath } from "../../domain/path.ts"
import { decodeChanges, encodeChanges } from "../../domain/rows.ts"
import { toMB } from "../../domain/text.ts"
import { malformed } from "../../domain/wire-error.ts"
import type { Message } from "../../wire/fields.ts"
import { Data } from "../../wire/messages.ts"
import { type Fetch, Fetched, Listed, Written } from "../../wire/pull-messages.ts"
import { readRecords } from "../../wire/records.ts"
import type { BoxFault, BoxListing, BoxStep, FileEntries } from "../endpoint.ts"
import type { Link } from "../link.ts"
import { failIfStalled, stallMs } from "../stall.ts"

/** Runs a decoder on something that the box sent. */
export const decoded = <A>(link: Link, decode: () => A | Promise<A>): Effect.Effect<A, BoxFault> =>
  Effect.catchAll(Effect.tryPromise({ try: async () => decode(), catch: (cause) => cause }), link.explain)

/** The name under which a box knows a checkout of this machine. */
export const sourceName = (checkout: string): string => `${hostname()}:${checkout}`

/** Nothing for another machine's. */
export const checkoutNamed = (source: string | undefined): string | undefined =>
  source?.startsWith(sourceName("/")) ? source.slice(sourceName("").length) : undefined

export const unlessStalled = <A>({ channel }: Link, work: BoxStep<A>): BoxStep<A> =>
  Effect.flatMap(stallMs, (ms) => failIfStalled(() => channel.receivedBytes + channel.sentBytes, ms)(work))

/** Only what a real folder could hold: a link followed by a path through it is how a box would reach outside. */
const filesIn = (body: Buffer, isFile: boolean): FileEntries => {
  const changes = decodeChanges(body)
  if (changes.size > MOST_FILES || (isFile && changes.size !== 1)) throw malformed(`a list of ${changes.size} files`)
  const files = new Map<RelPath, Entry>()
  for (const [path, entry] of changes) {
    const isSound = entry !== undefined && entry.mode !== FOLDER && entry.hash !== UNREAD
    if (!isSound || (isFile && entry.mode === LINK) || enclosing(parentOf(path), changes) !== undefined)
      throw malformed(`the impossible file ${JSON.stringify(path.slice(0, 200))}`)
    files.set(path, entry)
  }
  return files
}

export const listFiles = (link: Link, path: RelPath, exclude: ReadonlyArray<Glob>): BoxStep<BoxListing> =>
  Effect.gen(function* () {
    yield* link.send({ type: "list", path, exclude: [...exclude] })
    const { body, place = path, dests = [], isOverwritten, ...listed } = yield* link.receive(Listed)
    const written = isOverwritten ? yield* link.receive(Written) : undefined
    const origins = dests.flatMap(({ dest, source }) => {
      const checkout = checkoutNamed(source)
      return checkout === undefined ? [] : { dest, checkout }
    })
    return yield* decoded(link, () => {
      const files = filesIn(body, listed.isFile)
      const ancestors = written && decodeChanges(written.body)
      return { ...listed, path, place, origins, files, ancestors }
    })
  }).pipe((listing) => unlessStalled(link, listing))

export const readFiles = (
  link: Link,
  request: Omit<Message<typeof Fetch>, "type">,
  wanted: FileEntries,
  inlet: ContentInlet,
): BoxStep<void> =>
  Effect.gen(function* () {
    const totalMB = toMB([...wanted.values()].reduce((sum, { size }) => sum + size, 0))
    yield* link.send({ type: "fetch", ...request }, encodeChanges(wanted))
    for (let doneBytes = 0; ; ) {
      const doneMB = Math.min(toMB(doneBytes), totalMB)
      const message = `downloading ${doneMB} of ${totalMB} MB`
      yield* emit({ type: "progress", progress: { phase: "downloading", message, doneMB, totalMB } })
      const { type, body } = yield* link.receive(Data, Fetched)
      if (type === "fetched") return
      // To its end, so that nothing is written after the caller has cleared up.
      yield* Effect.uninterruptible(decoded(link, () => inlet((sink) => readRecords(body, sink))))
      doneBytes += body.length
    }
  }).pipe((reading) => unlessStalled(link, reading))
