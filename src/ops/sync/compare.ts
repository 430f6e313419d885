import { hostname } from "node:os"
import * as Effect from "effect/Effect"
import type { LinkError } from "../../box/link.ts"
import type { Stalled } from "../../box/stall.ts"
import type { Differences, Extras } from "../../domain/comparison.ts"
import type { Entry } from "../../domain/entry.ts"
import { type RelPath, TOP } from "../../domain/path.ts"
import { encodeChanges } from "../../domain/rows.ts"
import type { SelectError } from "../../domain/selection.ts"
import { Tree } from "../../domain/tree.ts"
import { malformed } from "../../domain/wire-error.ts"
import { randomId } from "../../fs/disk.ts"
import type { Scan } from "../../source/scan/scan.ts"
import type { Message } from "../../wire/fields.ts"
import * as Wire from "../../wire/sync-messages.ts"
import { cloneRequestOf } from "./baseline.ts"
import { exploreExtras, type Leftovers } from "./leftovers.ts"
import { checkKnownToBox, checkNotPruningRoot, checkPrunable } from "./refusals.ts"
import type { Session, Talking } from "./session.ts"
import type { Task } from "./task.ts"

export type Finished = Message<typeof Wire.Finished>

/** How dest differs from the scanned tree. */
export interface Comparison {
  readonly opened: Message<typeof Wire.Opened>
  /** The tree under the box's names, which for one file need not be the local one. */
  readonly wanted: Tree
  /** Names `wanted` on both sides. */
  readonly id: string
  readonly differences: Differences
  readonly extras: Extras
  readonly leftovers: Leftovers
  /** The box's last word, which comes at once if nothing differs and in a dry run. */
  readonly finished: Finished | undefined
}

export const sourceNameOf = ({ place }: Task): string => `${hostname()}:${place.folder}`

const wantedTree = ({ place }: Task, session: Session, tree: Tree): Talking<Tree> =>
  Effect.gen(function* () {
    const entry = place.file && tree.get(place.file)
    if (entry === undefined) return tree
    const { fileName } = yield* session.opened
    return Tree.of(new Map<RelPath, Entry>([[fileName ?? (place.file as RelPath), entry]]))
  })

const rememberedExtras = ({ memory, isPartial }: Session): Extras => {
  try {
    return isPartial ? new Map() : Wire.EXTRAS.decode(memory.extras)
  } catch {
    return new Map()
  }
}

/** Tells the box the wanted tree, as its difference from the base if the box knows that. Gives the tree's id. */
const tell = (task: Task, session: Session, { selection }: Scan, wanted: Tree, known: Extras): Talking<string> =>
  Effect.gen(function* () {
    const { base } = session
    const changes = base?.tree.changesTo(wanted)
    const compare: Message<typeof Wire.Compare> = {
      type: "compare",
      next: base !== undefined && changes?.size === 0 ? base.id : randomId(),
      files: wanted.size,
      scope: [...(session.dest === TOP ? [] : selection.staleScope), ...selection.facts.unknownPaths],
      explore: [...known.keys()].filter((path) => known.get(path) === "explored"),
      extras: known.size === 0 ? undefined : Wire.digestOf(session.memory.extras),
      dryRun: task.request.dryRun,
      source: sourceNameOf(task),
      commitSha: selection.facts.commitSha,
      clone: task.twin && cloneRequestOf(task.request, task.twin, wanted),
    }
    // This goes before the box has answered, so that a sync with nothing to do takes one round trip.
    if (base && changes) yield* session.send({ ...compare, base: base.id }, encodeChanges(changes))
    if (base && (yield* session.opened).knowsBase) return compare.next
    yield* session.send(compare, encodeChanges(wanted.toMap()))
    return compare.next
  })

const hearDifferences = (session: Session, wanted: Tree): Talking<Differences> =>
  Effect.flatMap(session.receive(Wire.Differences), ({ body }) =>
    session.decode(() => {
      const differences = Wire.DIFFERENCES.decode(body)
      for (const path of differences.keys())
        if (!wanted.has(path)) throw malformed(`a request for ${path}, which is not selected`)
      return differences
    }),
  )

/** Waits for the box's last word, which a clone into the baseline may hold up. */
export const hearFinished = <E>(
  { tracker }: Task,
  next: Effect.Effect<Message<typeof Wire.Cloning> | Finished, E>,
): Effect.Effect<Finished, E> =>
  Effect.gen(function* () {
    for (;;) {
      const message = yield* next
      if (message.type === "finished") return message
      tracker.phase = "cloning"
    }
  })

export const compare = (
  task: Task,
  session: Session,
  scan: Scan,
): Effect.Effect<Comparison, LinkError | Stalled | SelectError> =>
  Effect.gen(function* () {
    task.tracker.phase = "comparing"
    yield* checkPrunable(task, session, scan)
    const wanted = yield* wantedTree(task, session, scan.tree)
    const known = rememberedExtras(session)
    const id = yield* tell(task, session, scan, wanted, known)
    const opened = yield* session.opened
    yield* checkNotPruningRoot(task, opened.folder)
    const differences = yield* hearDifferences(session, wanted)
    const { isSame, body } = yield* session.receive(Wire.Extras)
    const extras = isSame ? new Map(known) : yield* session.decode(() => Wire.EXTRAS.decode(body))
    const isOver = differences.size === 0 || task.request.dryRun
    const finished = isOver ? yield* hearFinished(task, session.receive(Wire.Cloning, Wire.Finished)) : undefined
    yield* checkKnownToBox(task, scan.selection, extras)
    const leftovers = yield* exploreExtras(task, session, scan.selection, wanted, extras, opened.folder !== TOP)
    return { opened, wanted, id, differences, extras, leftovers, finished }
  })
