import * as Effect from "effect/Effect"
import type { Link, LinkError } from "../../box/link.ts"
import { failIfStalled, type Stalled, stallMs } from "../../box/stall.ts"
import { type Entry, FOLDER, LINK, UNREAD } from "../../domain/entry.ts"
import { MOST_FILES } from "../../domain/limits.ts"
import { enclosing, parentOf, type RelPath } from "../../domain/path.ts"
import { decodeChanges, encodeChanges } from "../../domain/rows.ts"
import { malformed } from "../../domain/wire-error.ts"
import type { Stage } from "../../fs/stage.ts"
import type { Message } from "../../wire/fields.ts"
import { Data } from "../../wire/messages.ts"
import { type Fetch, Fetched, Listed } from "../../wire/pull-messages.ts"

export type Files = ReadonlyMap<RelPath, Entry>

export interface Listing extends Message<typeof Listed> {
  readonly files: Files
}

const checked = <A>(link: Link, work: () => A | Promise<A>): Effect.Effect<A, LinkError> =>
  Effect.catchAll(Effect.tryPromise({ try: async () => work(), catch: (cause) => cause }), link.explain)

const unlessStalled = (link: Link): ReturnType<typeof failIfStalled> =>
  failIfStalled(() => link.channel.receivedBytes + link.channel.sentBytes, stallMs())

/** Only what a real folder could hold: a link followed by a path through it is how a box would reach outside. */
const filesIn = (body: Buffer, isFile: boolean): Files => {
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

export const listOnBox = (link: Link, path: RelPath): Effect.Effect<Listing, LinkError | Stalled> =>
  Effect.gen(function* () {
    yield* link.send({ type: "list", path })
    const { body, ...listed } = yield* link.receive(Listed)
    return { ...listed, files: yield* checked(link, () => filesIn(body, listed.isFile)) }
  }).pipe(unlessStalled(link))

/** Succeeds once the stage holds every wanted file, verified. */
export const fetchInto = (
  stage: Stage,
  link: Link,
  request: Omit<Message<typeof Fetch>, "type">,
  wanted: Files,
  onData: (bytes: number) => void,
): Effect.Effect<void, LinkError | Stalled> =>
  Effect.gen(function* () {
    yield* link.send({ type: "fetch", ...request }, encodeChanges(wanted))
    for (;;) {
      const { type, body } = yield* link.receive(Data, Fetched)
      if (type === "fetched") break
      // To its end, so that nothing writes into the stage after it has been cleared away.
      yield* Effect.uninterruptible(checked(link, () => stage.receive(body)))
      onData(body.length)
    }
    for (const [path, { mode }] of wanted)
      if (stage.files.get(path)?.mode !== mode) return yield* link.explain(malformed(`an answer without ${path}`))
  }).pipe(unlessStalled(link))
