import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { BoxError } from "../../domain/errors.ts"
import { Exited, GRACE_SEC, Output, Started } from "../../wire/exec-messages.ts"
import type { BoxCommand, BoxFault, Process } from "../endpoint.ts"
import type { Link } from "../link.ts"

/** How long past a command's timeout the box may stay silent. */
const PATIENCE_MS = 30_000

const silence = (): BoxError =>
  new BoxError({ reason: "cut", message: "The box gave no answer, even after the command's timeout." })

const notRepeated = (error: BoxFault): BoxFault =>
  error instanceof BoxError && error.reason === "cut"
    ? new BoxError({
        reason: "cut",
        cause: error,
        message: `The connection was lost, which ends the command. It may have run in part, and was not run again. ${error.message}`,
      })
    : error

/** Closing the stream would stop the command too, but a caller who cancels may want its port or its files next. */
const stopAndWait = (link: Link): Effect.Effect<void> =>
  link
    .send({ type: "stop" })
    .pipe(
      Effect.zipRight(Effect.repeat(link.receive(Started, Output, Exited), { until: ({ type }) => type === "exited" })),
      Effect.interruptible,
      Effect.timeout(Duration.seconds(GRACE_SEC + 1)),
      Effect.ignore,
    )

export const spawnOn = (link: Link, command: BoxCommand): Effect.Effect<Process, BoxFault, Scope.Scope> =>
  Effect.gen(function* () {
    const deadline = performance.now() + (command.timeoutSec ?? Number.POSITIVE_INFINITY) * 1000
    let isOver = false
    const inTime = <A>(step: Effect.Effect<A, BoxFault>): Effect.Effect<A, BoxFault> =>
      step.pipe(
        Effect.timeoutFail({ duration: Math.max(0, deadline - performance.now()) + PATIENCE_MS, onTimeout: silence }),
        Effect.mapError((error) => {
          isOver = true
          return notRepeated(error)
        }),
      )

    yield* Effect.addFinalizer(() => (isOver ? Effect.void : stopAndWait(link)))
    const { cwd, dest } = yield* inTime(Effect.andThen(link.send({ type: "exec", ...command }), link.receive(Started)))
    return {
      cwd,
      dest,
      drain: (take) =>
        Effect.gen(function* () {
          for (;;) {
            const reply = yield* inTime(link.receive(Output, Exited))
            isOver = reply.type === "exited"
            if (reply.type === "exited") return reply
            yield* take(reply.stream, reply.body)
          }
        }),
    }
  })
