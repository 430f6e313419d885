import type * as Effect from "effect/Effect"
import type { Caller } from "../../domain/caller.ts"
import type { PodAddress } from "../address.ts"
import type { Transport } from "../pipe.ts"
import { throughShell } from "../shell/open.ts"

/** Its log lines, such as `E1226 05:00:19.741377 …`, only repeat the error that follows them. */
export const KUBECTL_NOISE = /^[IWE]\d{4} \d\d:.*\n/gm

export const podTransport = ({
  namespace,
  pod,
  container,
  ...site
}: PodAddress): Effect.Effect<Transport, never, Caller> => {
  const argv = ["kubectl", "exec", "-i", "-n", namespace, pod, ...(container ? ["-c", container] : []), "--"]
  return throughShell(site, {
    argv,
    title: `the pod ${namespace}/${pod}`,
    ifMissing: "Install kubectl.",
    noise: KUBECTL_NOISE,
    cures: [
      [/\(NotFound\)/, `Check the name, and kubectl's current context: kubectl get pods -n ${namespace}`],
      [/\(Forbidden\)|Unauthorized|must be logged in/, "Log in to the cluster as a user who may create pods/exec."],
      [/executable file.* not found/i, "A box needs sh. Use an image that has it."],
      [
        /completed pod|does not have a host assigned|container.* not (found|valid)/,
        `Check that the pod and its container are running: kubectl describe pod -n ${namespace} ${pod}`,
      ],
      [/was refused|Unable to connect/, "Check kubectl's current context, and that the cluster is up."],
    ],
    otherwise: `Check that this works: ${argv.join(" ")} sh -c true`,
  })
}
