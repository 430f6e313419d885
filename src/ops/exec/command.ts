import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type { Link, LinkError } from "../../box/link.ts"
import { BoxError } from "../../domain/errors.ts"
import type { RelPath } from "../../domain/path.ts"
import { type Exec, Exited, GRACE_SEC, Output, Started } from "../../wire/exec-messages.ts"
import type { Message } from "../../wire/fields.ts"
import { Excerpt } from "./excerpt.ts"
import type { StreamName } from "./options.ts"

/** How long past a command's timeout the box may stay silent. */
const PATIENCE_MS = 30_000

export type Command = Omit<Message<typeof Exec>, "type">

/** One finished run of a command. */
export interface Outcome extends Omit<Message<typeof Exited>, "type"> {
  readonly cwd: RelPath
  readonly output: Readonly<Record<StreamName, Excerpt>>
}

export interface Listener {
  readonly onStart: (cwd: RelPath) => void
  readonly onOutput: (stream: StreamName, bytes: Buffer) => void | Promise<void>
}

const silence = (): BoxError =>
  new BoxError({ reason: "cut", message: "The box gave no answer, even after the command's timeout." })

const notRepeated = (error: LinkError): LinkError =>
  error instanceof BoxError && error.reason === "cut"
    ? new BoxError({
        reason: "cut",
        cause: error,
        message: `The connection was lost, which ends the command. It may have run in part, and was not run again. ${error.message}`,
      })
    : error

/** Ending the link would stop the command too, but a caller who cancels may want its port or its files next. */
const stopAndWait = (link: Link): Effect.Effect<void> =>
  link
    .send({ type: "stop" })
    .pipe(
      Effect.zipRight(Effect.repeat(link.receive(Started, Output, Exited), { until: ({ type }) => type === "exited" })),
      Effect.interruptible,
      Effect.timeout(Duration.seconds(GRACE_SEC + 1)),
      Effect.ignore,
    )

/** Runs a command on the box, once, whatever happens. */
export const runCommand = (link: Link, command: Command, listener: Listener): Effect.Effect<Outcome, LinkError> =>
  Effect.gen(function* () {
    const deadline = performance.now() + (command.timeoutSec ?? Number.POSITIVE_INFINITY) * 1000
    const inTime = <A>(reply: Effect.Effect<A, LinkError>): Effect.Effect<A, LinkError> =>
      Effect.timeoutFail(reply, {
        duration: Math.max(0, deadline - performance.now()) + PATIENCE_MS,
        onTimeout: silence,
      })

    yield* link.send({ type: "exec", ...command })
    const { cwd } = yield* inTime(link.receive(Started))
    listener.onStart(cwd)
    const output = { stdout: new Excerpt(), stderr: new Excerpt() }
    for (;;) {
      const reply = yield* inTime(link.receive(Output, Exited))
      if (reply.type === "exited") return { ...reply, cwd, output }
      output[reply.stream].add(reply.body)
      const taken = listener.onOutput(reply.stream, reply.body)
      if (taken !== undefined) yield* Effect.promise(async () => taken)
    }
  }).pipe(
    Effect.mapError(notRepeated),
    Effect.onInterrupt(() => stopAndWait(link)),
  )
