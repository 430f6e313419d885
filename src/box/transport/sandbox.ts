import { existsSync, statSync } from "node:fs"
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import { Caller } from "../../domain/caller.ts"
import { BoxError } from "../../domain/errors.ts"
import { messageOf } from "../../domain/text.ts"
import { quietly, stampKey } from "../../fs/disk.ts"
import { findHome, userHome } from "../../fs/home.ts"
import type { SandboxAddress } from "../address.ts"
import type { Transport } from "../pipe.ts"
import { programEnv } from "../program.ts"
import { settingsFiles } from "../sandbox/settings.ts"
import { checkoutAround, isBelow, pathFolders, realPathOf, SYSTEM } from "../sandbox/toolchains.ts"
import { makeView } from "../sandbox/view.ts"
import { openShell } from "../shell/open.ts"

const INSTALL =
  process.platform === "linux"
    ? "Install it, as with: sudo apt install bubblewrap"
    : "That is for Linux alone. Use a container, such as image://node:22."

const NO_NAMESPACES =
  "This system does not let bubblewrap make namespaces. On Ubuntu 24.04, install apparmor-profiles and load its " +
  "bwrap-userns-restrict. Elsewhere, allow unprivileged user namespaces. Or use a container, such as image://node:22."

/** The caller's checkout, if it lies where the system does and so would show. */
const checkoutInSystem: Effect.Effect<string | undefined, never, Caller> = Effect.map(Caller, (caller) => {
  const { localPath, env } = caller
  const folder = quietly(() => realPathOf(resolve(caller.cwd, localPath ?? ".")))
  if (folder === undefined || !SYSTEM.some((system) => isBelow(folder, system))) return undefined
  return checkoutAround(folder, userHome(env)) ?? (localPath && folder)
})

/** This machine, under bubblewrap. Each connection has a sandbox of its own, and all have the same files. */
export const sandboxTransport = ({ root, node }: SandboxAddress): Effect.Effect<Transport, BoxError, Caller> =>
  Effect.gen(function* () {
    const env = yield* programEnv
    const checkout = yield* checkoutInSystem
    const folders = pathFolders(env)
    const bwrap = folders.map((folder) => `${folder}/bwrap`).find((path) => existsSync(path))
    if (bwrap === undefined)
      return yield* new BoxError({ reason: "unreachable", message: `The box sandbox needs bubblewrap. ${INSTALL}` })
    const view = Effect.try({
      try: () => makeView(root, env, checkout),
      catch: (cause) => {
        const message = `The sandbox's folders cannot be made (${messageOf(cause)}). Make ${findHome(env).data} writable, or set BOXSYNC_HOME.`
        return new BoxError({ reason: "unreachable", message, cause })
      },
    })
    const open = Effect.flatMap(view, ({ options, env }) =>
      openShell(
        {
          argv: [bwrap, ...options, "--"],
          env,
          cwd: "/",
          title: "the sandbox",
          ifMissing: INSTALL,
          cures: [[/namespace|uid map|mount proc|RTM_NEWADDR/i, NO_NAMESPACES]],
          otherwise: "Check that this works: bwrap --unshare-all --ro-bind / / true",
        },
        { root, node: node ?? process.execPath },
      ),
    )
    // A new tool or mirror counts from the next call.
    const watched = [...folders, ...settingsFiles(env, userHome(env)).map(({ file }) => file)]
    const stamps = watched.map((path) => stampKey(quietly(() => statSync(path, { throwIfNoEntry: false }))))
    return { key: [env, checkout, stamps], open }
  })
