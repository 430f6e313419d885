import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import type { Link, LinkError } from "../../box/link.ts"
import { pathOnBox } from "../../box/path.ts"
import { Box } from "../../box/service.ts"
import { failIfStalled, replyMs, type Stalled, stallMs } from "../../box/stall.ts"
import type { FsError } from "../../domain/errors.ts"
import { baselineOf, child, type RelPath, TOP, under } from "../../domain/path.ts"
import { machineId } from "../../fs/disk.ts"
import { lineageOf } from "../../fs/lineage.ts"
import { Fs, onDisk } from "../../fs/service.ts"
import type { Message, MessageSchema, Received } from "../../wire/fields.ts"
import { LIST_QUALITY, type Open, Opened } from "../../wire/sync-messages.ts"
import { type Base, Memory } from "./memory.ts"
import type { Task } from "./task.ts"

/** The box breaks the lock of a client that has been silent for much longer than this. */
const BEAT_MS = 5000
/** An agent that is starting shows no movement, so a short stall limit does not hold for it. */
const LEAST_CONNECT_MS = 15_000

export type Talking<A> = Effect.Effect<A, LinkError | Stalled>

/** One attempt's conversation with the box, from the moment that `open` has gone. No wait in it lasts for ever. */
export interface Session {
  readonly link: Link
  readonly dest: RelPath
  /** Whether only some paths go, so that both sides keep the whole tree that they remember. */
  readonly isPartial: boolean
  readonly memory: Memory
  readonly base: Base | undefined
  /** The box's answer, which comes once this sync has dest's lock. */
  readonly opened: Talking<Message<typeof Opened>>
  readonly send: <M extends { readonly type: string }>(message: M, body?: Buffer) => Talking<void>
  readonly receive: <const S extends ReadonlyArray<MessageSchema>>(...expected: S) => Talking<Received<S[number]>>
  /** Runs a decoder on something that the box sent. */
  readonly decode: <A>(read: () => A) => Talking<A>
}

const keepBeating = ({ channel }: Link): Effect.Effect<unknown, never, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.sync(() => setInterval(() => channel.send({ type: "beat" }).catch(() => {}), BEAT_MS)),
    (timer) => Effect.sync(() => clearInterval(timer)),
  )

const isPartial = ({ request, place, twin }: Task): boolean =>
  twin === undefined && (place.file !== undefined || (request.commit === undefined && !!request.alsoPaths?.length))

/** Connects, and has the box take the lock and start its scan. */
export const openSession = (
  task: Task,
): Effect.Effect<Session, LinkError | Stalled | FsError, Box | Fs | Scope.Scope> =>
  Effect.gen(function* () {
    const { request, place, twin, tracker } = task
    const fs = yield* Fs
    const connecting = (yield* Box).connect(task.box, "sync")
    const link = yield* failIfStalled(() => 0, Math.max(stallMs(), LEAST_CONNECT_MS))(connecting)
    const { hello, channel } = link
    const dest = twin ? baselineOf(twin.dest) : yield* pathOnBox(hello, "dest", request.dest, task.terms)
    tracker.remotePath = under(hello.root, dest)
    const memory = Memory.of(fs, task.box.key, place.folder, dest)
    const base = isPartial(task) ? undefined : memory.base()
    const localPath = under(place.folder, place.file ?? TOP)
    const open: Message<typeof Open> = {
      type: "open",
      dest,
      file: place.file && { name: place.file, isInside: dest === TOP || /\/\.?$/.test(request.dest) },
      syncId: task.syncId,
      base: base?.id,
      isPartial: isPartial(task),
      baselineOf: twin?.dest,
      hasBaseline: twin === undefined && request.baseline !== undefined,
      lineage: hello.machine === machineId() ? yield* onDisk(() => lineageOf(localPath)) : undefined,
      useJournal: fs.isLongLived,
      beatMs: Math.floor(Math.min(BEAT_MS, stallMs() / 8, replyMs() / 8)),
    }
    const unlessStalled = failIfStalled(() => channel.receivedBytes, stallMs())
    yield* link.send(open)
    yield* keepBeating(link)
    const opened = yield* unlessStalled(link.receive(Opened)).pipe(
      Effect.tap(({ folder, fileName }) => {
        tracker.remotePath = under(hello.root, child(folder, fileName ?? TOP))
      }),
      Effect.forkScoped,
    )
    return {
      link,
      dest,
      isPartial: open.isPartial,
      memory,
      base,
      opened: Fiber.join(opened),
      send: (message, body) => unlessStalled(link.send(message, body, LIST_QUALITY)),
      receive: (...expected) => unlessStalled(link.receive(...expected)),
      decode: (read) => Effect.catchAll(Effect.try({ try: read, catch: (cause) => cause }), link.explain),
    }
  })
