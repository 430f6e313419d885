// Asks the cluster which pods a selector stands for.
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Caller } from "../domain/caller.ts"
import { BoxError } from "../domain/errors.ts"
import { messageOf, shellLine, someOf } from "../domain/text.ts"
import { hasReason, runProgram } from "../fs/platform.ts"
import type { PodSelector } from "./group.ts"
import { MOST_SAID } from "./pipe.ts"
import { programEnv } from "./program.ts"
import { KUBECTL_NOISE } from "./transport/pod.ts"

const MOST_WAIT_SEC = 30

const Pod = Schema.Struct({
  metadata: Schema.Struct({ name: Schema.String, deletionTimestamp: Schema.optional(Schema.String) }),
  status: Schema.Struct({
    phase: Schema.optional(Schema.String),
    conditions: Schema.optional(Schema.Array(Schema.Struct({ type: Schema.String, status: Schema.String }))),
  }),
})

const decodeList = Schema.decodeUnknown(Schema.parseJson(Schema.Struct({ items: Schema.Array(Pod) })))

/** A pod that is being deleted goes on saying that it is ready. */
const isReady = ({ metadata, status: { phase, conditions = [] } }: typeof Pod.Type): boolean =>
  metadata.deletionTimestamp === undefined &&
  phase === "Running" &&
  conditions.some(({ type, status }) => type === "Ready" && status === "True")

/** Fails with the reason. */
const askKubectl = (args: ReadonlyArray<string>): Effect.Effect<ReadonlyArray<typeof Pod.Type>, string, Caller> =>
  Effect.gen(function* () {
    const { exitCode, stdout, stderr } = yield* runProgram(["kubectl", ...args, "-o", "json"], yield* programEnv).pipe(
      Effect.mapError((error) =>
        hasReason("NotFound")(error) ? "The program kubectl is not on the PATH." : error.message,
      ),
      Effect.timeoutFail({
        duration: MOST_WAIT_SEC * 1000,
        onTimeout: () => `kubectl gave no answer in ${MOST_WAIT_SEC} s.`,
      }),
    )
    if (exitCode !== 0)
      return yield* Effect.fail(stderr.replace(KUBECTL_NOISE, "").trim() || `kubectl exited with code ${exitCode}.`)
    return (yield* Effect.mapError(decodeList(stdout), messageOf)).items
  })

/** Sorted, so that a pod keeps its shard from one call to the next. At least one is ready. */
export const podsOf = ({
  namespace,
  labels,
}: PodSelector): Effect.Effect<Record<"ready" | "unready", Array<string>>, BoxError, Caller> =>
  Effect.gen(function* () {
    const args = ["get", "pods", "-n", namespace, `--selector=${labels}`]
    const unreachable = (what: string): BoxError =>
      new BoxError({ reason: "unreachable", message: `${what}\nLook at: ${shellLine(["kubectl", ...args])}` })
    const items = yield* Effect.mapError(askKubectl(args), (why) =>
      unreachable(`The pods could not be listed. ${why.slice(0, MOST_SAID)}`),
    )
    const namesOf = (pods: typeof items): Array<string> => pods.map(({ metadata }) => metadata.name).sort()
    const ready = namesOf(items.filter(isReady))
    const unready = namesOf(items.filter((pod) => !isReady(pod)))
    if (ready.length > 0) return { ready, unready }
    return yield* unreachable(
      unready.length === 0
        ? `No pod in ${namespace} has the labels ${labels}.`
        : `No pod with the labels ${labels} is ready: ${someOf(unready)}.`,
    )
  })
