import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { callerTerms } from "../../domain/caller.ts"
import { BoxError, refuse } from "../../domain/errors.ts"
import { parseBoxPath } from "../../domain/path.ts"
import { Checked, Ping } from "../../wire/check-messages.ts"
import { TreeCleaned, TreesHeld } from "../../wire/check-tree-messages.ts"
import { TreesCompared } from "../../wire/compare-messages.ts"
import { BaselineFound } from "../../wire/exec-messages.ts"
import type { SharedConnection } from "../connection.ts"
import type { BoxFault, Capabilities, Endpoint } from "../endpoint.ts"
import { type Link, unwritableRoot } from "../link.ts"
import type { BoxRef } from "../service.ts"
import { adoptOn, lookOn, surveyOn } from "./changes.ts"
import { destsOn } from "./dests.ts"
import type { LastSyncs } from "./last-sync.ts"
import { dialOn, sharesLoopback } from "./ports.ts"
import { prepareOn } from "./prepare.ts"
import { jobsOn, spawnOn } from "./process.ts"
import { listFiles, readFiles } from "./read.ts"
import { openWorkspace } from "./workspace.ts"

const PINGS = 5
const CHECK_SECONDS = 30

const capabilitiesOf = (link: Link): Effect.Effect<Capabilities, BoxFault> =>
  Effect.gen(function* () {
    const checked = yield* Effect.andThen(link.send({ type: "check" }), link.receive(Checked))
    const ping = Effect.timed(Effect.andThen(link.send({ type: "ping" }), link.receive(Ping)))
    const times = (yield* Effect.replicateEffect(ping, PINGS)).map(([time]) => Duration.toMillis(time))
    const writeError = checked.writeError && unwritableRoot(link.hello.root, checked.writeError)
    return { ...checked, writeError, roundTripMs: Number(Math.min(...times).toFixed(1)) }
  }).pipe(
    Effect.timeoutFail({
      duration: `${CHECK_SECONDS} seconds`,
      onTimeout: () => new BoxError({ reason: "cut", message: `The box gave no answer in ${CHECK_SECONDS} s.` }),
    }),
  )

/** Each operation has a stream of its own. */
export const remoteEndpoint = (box: BoxRef, connection: SharedConnection, lastSyncs: LastSyncs): Endpoint => {
  const { hello, openStream } = connection
  const { root, givenRoot, writeError } = hello
  const isLocal = ["local", "sandbox", "dir"].includes(box.kind)
  const onStream = <A, E, R>(
    use: (link: Link) => Effect.Effect<A, E, R>,
  ): Effect.Effect<A, E | BoxError, Exclude<R, Scope.Scope>> => Effect.scoped(Effect.flatMap(openStream, use))
  return {
    root,
    get ended() {
      return connection.ended
    },
    pathOf: (field, text) =>
      Effect.flatMap(callerTerms, (terms) => {
        const path = parseBoxPath(text, [root, givenRoot])
        if (path !== undefined) return Effect.succeed(path)
        return refuse(field, `${terms.field(field)} ${text} lies outside the box's root. Pass a path below ${root}.`)
      }),
    capabilities: onStream(capabilitiesOf),
    workspace: (spec) =>
      Effect.gen(function* () {
        if (writeError) return yield* new BoxError({ reason: "failed", message: unwritableRoot(root, writeError) })
        const lastSync = yield* lastSyncs(box.key, spec.from.folder, spec.dest)
        return yield* openWorkspace(yield* openStream, spec, lastSync, isLocal)
      }),
    spawn: (command) => Effect.flatMap(openStream, (link) => spawnOn(link, command)),
    dests: destsOn(openStream, box.key),
    ports: {
      dial: (port) => Effect.flatMap(openStream, (link) => dialOn(link, port)),
      sharesLoopback: onStream(sharesLoopback),
    },
    jobs: jobsOn(openStream),
    prepare: (order) => Effect.flatMap(openStream, (link) => prepareOn(link, order)),
    findBaseline: ({ cwd, orRoot }) =>
      onStream((link) => Effect.andThen(link.send({ type: "findBaseline", cwd, orRoot }), link.receive(BaselineFound))),
    compareTrees: (question) =>
      onStream((link) => Effect.andThen(link.send({ type: "compareTrees", ...question }), link.receive(TreesCompared))),
    holdCheckTrees: (dest) =>
      Effect.flatMap(openStream, (link) =>
        Effect.andThen(link.send({ type: "holdTrees", dest }), link.receive(TreesHeld)),
      ),
    cleanTree: (order) =>
      onStream((link) => Effect.andThen(link.send({ type: "cleanTree", ...order }), link.receive(TreeCleaned))),
    files: {
      list: (path, exclude) => onStream((link) => listFiles(link, path, exclude)),
      read: ({ path, isFile }, wanted, inlet) =>
        onStream((link) => readFiles(link, { path, isFile, distance: isLocal ? "same" : "far" }, wanted, inlet)),
      survey: (spec) => Effect.flatMap(openStream, (link) => surveyOn(link, spec)),
      look: (dest, paths, reading) => onStream((link) => lookOn(link, dest, paths, reading)),
      adopt: (origin, treeId, files) => onStream((link) => adoptOn(link, origin, treeId, files)),
      lastSentId: ({ dest, checkout }) => Effect.map(lastSyncs(box.key, checkout, dest), (last) => last.base()?.id),
    },
  }
}
