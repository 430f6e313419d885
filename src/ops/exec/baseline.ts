import * as Effect from "effect/Effect"
import type { Link, LinkError } from "../../box/link.ts"
import type { BoxRef } from "../../box/service.ts"
import { isUnsynced } from "../../box/unsynced.ts"
import { InvalidRequestError } from "../../domain/errors.ts"
import type { ExecResult } from "../../domain/exec.ts"
import { baselineOf, under } from "../../domain/path.ts"
import type { Terms } from "../../domain/voice.ts"
import type { Fs } from "../../fs/service.ts"
import { type Comparison, compare } from "../../results/compare/compare.ts"
import { Crossing } from "../../results/crossing.ts"
import { cleanerFor } from "../../results/normalise.ts"
import { type Transcript, transcriber } from "../../results/transcript.ts"
import { BaselineFound } from "../../wire/exec-messages.ts"
import type { Message } from "../../wire/fields.ts"
import type { Command, Outcome } from "./command.ts"
import type { StreamName, TreeName } from "./options.ts"

export type RunIn = (
  tree: TreeName,
  command: Command,
  read?: (stream: StreamName, bytes: Buffer) => void,
) => Effect.Effect<Outcome, LinkError>

export interface Compared {
  readonly outcome: Outcome
  readonly comparison?: Comparison & Pick<ExecResult, "baseline">
}

const findBaseline = (
  box: BoxRef,
  link: Link,
  { cwd, orRoot }: Command,
  terms: Terms,
): Effect.Effect<Message<typeof BaselineFound>, LinkError, Fs> =>
  Effect.gen(function* () {
    yield* link.send({ type: "findBaseline", cwd, orRoot })
    const found = yield* link.receive(BaselineFound)
    const baseline = baselineOf(found.dest)
    if (!(yield* isUnsynced(box, baseline))) return found
    const message = `The last sync to the baseline ${baseline} did not succeed.`
    return yield* new InvalidRequestError({ field: "baseline", message })
  }).pipe(
    Effect.mapError((error) =>
      error instanceof InvalidRequestError && error.field === "baseline"
        ? new InvalidRequestError({
            field: error.field,
            message: `${error.message} Sync with ${terms.set({ baseline: "HEAD" })} (or another revision) first.`,
          })
        : error,
    ),
  )

/** Runs the command in the user's tree, then at the same place in its baseline, and compares their failures. */
export const runInBoth = (
  box: BoxRef,
  link: Link,
  command: Command,
  runIn: RunIn,
  terms: Terms,
): Effect.Effect<Compared, LinkError, Fs> =>
  Effect.gen(function* () {
    const found = yield* findBaseline(box, link, command, terms)
    const { root } = link.hello
    const clean = cleanerFor(root, found.dest)
    const places = { dest: under(root, found.dest), baselineCwd: under(root, found.baselineCwd) }
    const crossing = new Crossing(places, [command.cmd, ...command.env.map(([, value]) => value)])
    const transcribed = (tree: TreeName): Effect.Effect<Outcome & Transcript, LinkError> => {
      const { add, end } = transcriber(command.cmd, (line) => {
        crossing.read(tree, line)
        return clean(line)
      })
      const cwd = tree === "mine" ? found.cwd : found.baselineCwd
      const inTree: Command = { ...command, cwd, orRoot: false, env: [...command.env, ["BOXSYNC_TREE", tree]] }
      return Effect.map(runIn(tree, inTree, add), (outcome) => ({ ...outcome, ...end() }))
    }
    const mine = yield* transcribed("mine")
    const old = yield* transcribed("baseline")
    const baseline = { cwd: old.cwd, commitSha: found.commitSha, exitCode: old.exitCode }
    return {
      outcome: mine,
      comparison: {
        baseline: old.timedOut ? { ...baseline, timedOut: true } : baseline,
        ...compare(mine, old, crossing.sign),
      },
    }
  })
