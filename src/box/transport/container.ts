import type * as Effect from "effect/Effect"
import type { Caller } from "../../domain/caller.ts"
import type { ContainerAddress } from "../address.ts"
import type { Transport } from "../pipe.ts"
import { throughShell } from "../shell/open.ts"

export const containerTransport = ({
  kind: engine,
  container,
  ...site
}: ContainerAddress): Effect.Effect<Transport, never, Caller> =>
  throughShell(site, {
    // Podman looks for its detach keys in stdin even without a terminal.
    argv: [engine, "exec", "-i", ...(engine === "podman" ? ["--detach-keys="] : []), container],
    title: `the container ${container}`,
    ifMissing: `Install the ${engine} client.`,
    // Podman says this at each start on a host with the older cgroups.
    noise: /^time=.* level=warning msg="Using cgroups-v1 .*\n/gm,
    cures: [
      [/is paused/i, `Resume it: ${engine} unpause ${container}`],
      [/is not running|only create exec sessions on running containers/i, `Start it: ${engine} start ${container}`],
      [/no such container/i, `Check the name: ${engine} ps --all`],
      [/executable file.* not found/i, "A box needs sh. Use an image that has it."],
      [/cannot connect|failed to connect|trying to connect/i, `Start the engine, and check that ${engine} ps works.`],
    ],
    otherwise: `Check that this works: ${engine} exec -i ${container} sh -c true`,
  })
