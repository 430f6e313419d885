// The pipeline and its combinators, over services that live in memory and a clock that the test turns.
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Ref from "effect/Ref"
import * as TestClock from "effect/TestClock"
import { Box } from "../../src/box/service.ts"
import { failIfStalled } from "../../src/box/stall.ts"
import { emit, enterPhase, withProgressTicks } from "../../src/domain/caller.ts"
import { sameEntry } from "../../src/domain/entry.ts"
import { BoxError } from "../../src/domain/errors.ts"
import { Tree } from "../../src/domain/tree.ts"
import { asCall } from "../../src/front/operations/call.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { Fs } from "../../src/fs/service.ts"
import { Git } from "../../src/git/service.ts"
import { retryOnce } from "../../src/ops/sync/pipeline.ts"

const entryOf = (text) => ({ mode: 0o644, hash: text, size: text.length })
const NO_FACTS = Object.fromEntries(
  "excluded nestedRepositories submodulesLeftEmpty lfsPointers unknownPaths ignoredFolders"
    .split(" ")
    .map((name) => [name, []]),
)

/** A file's hash is its text. `hitches` are run, one for each attempt, before the box connects or stages. */
const world = ({ local, head = {}, box = {}, connecting = [], staging = [] }) => {
  const select = ({ commit }) =>
    Effect.succeed({
      files: commit ? head : local,
      mode: commit ? "commit" : "worktree",
      isInGit: true,
      summary: "In memory.",
      fixed: Tree.empty,
      staleScope: [""],
      facts: NO_FACTS,
      project: {},
      protects: (found) =>
        Effect.succeed(new Set(found.map(({ path }) => path).filter((path) => path.endsWith(".log")))),
      uncommitted: () => Effect.succeed([]),
      ignoredSettings: Effect.succeed([]),
    })
  const snapshotOf = (selection) => {
    const tree = Tree.of(new Map(Object.entries(selection.files).map(([path, text]) => [path, entryOf(text)])))
    const snapshot = {
      selection,
      tree,
      isHashed: true,
      hasMissed: Effect.succeed(false),
      hashed: Effect.sync(() => snapshot),
      skipped: Effect.succeed([]),
    }
    return snapshot
  }
  const workspace = ({ dest }) => {
    const held = box[dest] ?? {}
    let staged = new Map()
    return Effect.succeed({
      opened: Effect.succeed({ folder: dest, isNew: false, source: "here", lastSource: "here" }),
      compare: (wanted) =>
        Effect.succeed({
          differences: new Map(
            wanted
              .pathsWhere((entry, path) => !sameEntry(entry, entryOf(held[path] ?? "")))
              .map((path) => [path, "upload"]),
          ),
          extras: {
            extras: new Map(Object.keys(held).flatMap((path) => (wanted.has(path) ? [] : [[path, "file"]]))),
            ignoreFiles: [],
            written: [],
            made: [],
          },
        }),
      expectExtras: () => Effect.void,
      stage: (snapshot, uploads) => {
        staged = uploads
        return Effect.as(Effect.andThen(enterPhase("uploading"), staging.shift() ?? Effect.void), snapshot)
      },
      uploadedBytes: () => 0,
      apply: (_, deletions) =>
        Effect.sync(() => {
          for (const [path, { hash }] of staged) held[path] = hash
          for (const path of deletions.keys()) delete held[path]
          box[dest] = held
          return { changed: staged.size, pruned: deletions.size, deps: [] }
        }),
    })
  }
  const endpoint = { root: "/work", pathOf: (_, text) => Effect.succeed(text), workspace }
  const layer = Layer.mergeAll(
    Layer.succeed(Git, { select }),
    Layer.succeed(Fs, {
      pulls: { folder: Effect.succeed("/pulls") },
      syncs: {
        byUser: () => Effect.succeed({ record: () => Effect.void }),
        newsAmong: (_, gists) => Effect.succeed(gists),
      },
      locate: (given) => Effect.succeed({ given, folder: given }),
      checkout: (_place, _choice, _field, selecting) => Effect.succeed({ snapshot: Effect.map(selecting, snapshotOf) }),
    }),
    Layer.succeed(Box, {
      containers: { leftOut: () => Effect.succeed([]) },
      find: () => Effect.succeed({ id: "memory" }),
      resolve: () => Effect.succeed({ id: "memory", root: "/work" }),
      connect: () => Effect.as(connecting.shift() ?? Effect.void, endpoint),
      unsynced: () => Effect.succeed({ guard: () => (work) => work }),
    }),
  )
  return {
    box,
    sync: (fields, options) => Effect.provide(sync({ localPath: "/app", dest: "app", ...fields }, options), layer),
  }
}

const cut = (message = "cut") => new BoxError({ reason: "cut", message })

it.effect("syncs, prunes and makes a baseline with no disk, git or box", () =>
  Effect.gen(function* () {
    const { box, sync } = world({
      local: { a: "new", b: "same" },
      head: { a: "old", b: "same" },
      box: { app: { a: "old", b: "same", stale: "x", "server.log": "x" } },
    })
    expect(yield* sync({})).toMatchObject({ sentPaths: ["a"], noteCodes: ["made-on-box", "stale-files"] })
    expect(yield* sync({ prune: true, baseline: "HEAD" })).toMatchObject({
      ok: true,
      pruned: 1,
      baseline: { sentFiles: 2 },
    })
    expect(box).toEqual({ app: { a: "new", b: "same", "server.log": "x" }, "app-baseline": { a: "old", b: "same" } })
  }),
)

it.effect("both trees of a sync share one retry", () =>
  Effect.gen(function* () {
    const { sync } = world({
      local: { a: "new" },
      head: { a: "old" },
      staging: [cut("first"), Effect.void, cut("second")],
    })
    expect(yield* sync({ baseline: "HEAD" })).toMatchObject({
      ok: false,
      noteCodes: ["retried"],
      baseline: { error: expect.stringContaining("failed while uploading: second") },
    })
  }),
)

it.effect("a sync whose box never answers shows progress, then stalls and changes nothing", () =>
  Effect.gen(function* () {
    const { box, sync } = world({ local: { a: "new" }, connecting: [Effect.never] })
    const phases = []
    const fiber = yield* Effect.fork(
      Effect.flip(sync({}, { onProgress: ({ phase }) => phases.push(phase), progressMs: 50_000 })),
    )
    yield* TestClock.adjust("121 seconds")
    expect(yield* Fiber.join(fiber)).toMatchObject({ _tag: "StalledUploadError", phase: "connecting", partial: false })
    expect([phases, box]).toEqual([["connecting", "connecting"], {}])
  }),
)

it.effect("the stall limit counts from the last movement, and stops the work", () =>
  Effect.gen(function* () {
    let [moved, isStopped] = [0, false]
    const work = Effect.onInterrupt(Effect.never, () =>
      Effect.sync(() => {
        isStopped = true
      }),
    )
    const fiber = yield* Effect.fork(Effect.flip(failIfStalled(() => moved, 120_000)(work)))
    for (; moved < 5; moved++) yield* TestClock.adjust("100 seconds")
    yield* TestClock.adjust("119 seconds")
    expect(yield* Fiber.poll(fiber)).toEqual(Option.none())
    yield* TestClock.adjust("3 seconds")
    expect([(yield* Fiber.join(fiber))._tag, isStopped]).toEqual(["Stalled", true])
  }),
)

it.effect("progress ticks at its pace while the work runs, and then no more", () =>
  Effect.gen(function* () {
    const ticks: string[] = []
    const work = Effect.all([
      enterPhase("hashing"),
      Effect.sleep("15 seconds"),
      emit({ type: "progress", progress: { phase: "running", message: "running" }, isTimed: true }),
      Effect.sleep("20 seconds"),
    ])
    const fiber = yield* Effect.fork(
      work.pipe(withProgressTicks("!"), asCall({ onProgress: ({ message }) => ticks.push(message) })),
    )
    yield* TestClock.adjust("2 minutes")
    yield* Fiber.join(fiber)
    expect(ticks).toEqual(["hashing!", "running for 5 s!", "running for 15 s!"])
  }),
)

it.effect("the one retry is for a cut connection alone", () =>
  Effect.gen(function* () {
    const [hasRetried, reasons] = [yield* Ref.make(false), [] as string[]]
    const retried = retryOnce(hasRetried, (because) => Effect.sync(() => reasons.push(because)))
    const triesOf = (reason) => {
      let tries = 0
      const work = Effect.suspend(() => new BoxError({ reason, message: `try ${++tries}` }))
      return Effect.map(Effect.flip(retried(work)), () => tries)
    }
    expect(yield* Effect.forEach(["failed", "unreachable", "protocol", "cut", "cut"], triesOf)).toEqual([1, 1, 1, 2, 1])
    expect(reasons).toEqual(["try 1"])
  }),
)
