// Asks the cluster which pods a selector stands for.
import { execFile } from "node:child_process"
import { promisify } from "node:util"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Caller } from "../domain/caller.ts"
import { BoxError } from "../domain/errors.ts"
import { MB } from "../domain/limits.ts"
import { codeOf, messageOf, shellLine, someOf } from "../domain/text.ts"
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

const decodeList = Schema.decodeUnknownSync(Schema.parseJson(Schema.Struct({ items: Schema.Array(Pod) })))

/** A pod that is being deleted goes on saying that it is ready. */
const isReady = ({ metadata, status: { phase, conditions = [] } }: typeof Pod.Type): boolean =>
  metadata.deletionTimestamp === undefined &&
  phase === "Running" &&
  conditions.some(({ type, status }) => type === "Ready" && status === "True")

const whyUnlisted = (cause: unknown): string => {
  if (codeOf(cause) === "ENOENT") return "The program kubectl is not on the PATH."
  const { killed, stderr = "" } = Object(cause) as { readonly killed?: boolean; readonly stderr?: string }
  if (killed) return `kubectl gave no answer in ${MOST_WAIT_SEC} s.`
  return (stderr.replace(KUBECTL_NOISE, "").trim() || messageOf(cause)).slice(0, MOST_SAID)
}

/** Sorted, so that a pod keeps its shard from one call to the next. At least one is ready. */
export const podsOf = ({
  namespace,
  labels,
}: PodSelector): Effect.Effect<Record<"ready" | "unready", Array<string>>, BoxError, Caller> =>
  Effect.gen(function* () {
    const env = yield* programEnv
    const args = ["get", "pods", "-n", namespace, `--selector=${labels}`]
    const unreachable = (what: string, cause?: unknown): BoxError =>
      new BoxError({ reason: "unreachable", message: `${what}\nLook at: ${shellLine(["kubectl", ...args])}`, cause })
    const options = { env, timeout: MOST_WAIT_SEC * 1000, maxBuffer: 64 * MB }
    const { items } = yield* Effect.tryPromise({
      try: async (signal) =>
        decodeList((await promisify(execFile)("kubectl", [...args, "-o", "json"], { ...options, signal })).stdout),
      catch: (cause) => unreachable(`The pods could not be listed. ${whyUnlisted(cause)}`, cause),
    })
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
