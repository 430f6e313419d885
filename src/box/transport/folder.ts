import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Caller, Environment } from "../../domain/caller.ts"
import type { BoxError } from "../../domain/errors.ts"
import { findHome } from "../../fs/home.ts"
import { HELD_CERTS_VARIABLE } from "../../wire/install.ts"
import { AGENT_MARKER } from "../../wire/messages.ts"
import type { FolderAddress } from "../address.ts"
import type { Pipe, Transport } from "../pipe.ts"
import { programEnv } from "../program.ts"
import { throughShell } from "../shell/open.ts"
import { packagedAgent, unreadableAgent } from "../shell/version.ts"
import { bringUp, notStarted } from "../start.ts"

/** A folder on this machine needs no shell and no install: the packaged agent runs as it is, on this process's Node. */
export const openFolder = (root: string, env: Environment): Effect.Effect<Pipe, BoxError, Scope.Scope> =>
  Effect.gen(function* () {
    const { NODE_EXTRA_CA_CERTS, ...rest } = env
    const { bootFile, digest } = yield* Effect.try({ try: packagedAgent, catch: unreadableAgent })
    const launch = {
      argv: [process.execPath, bootFile, `${findHome(env).cache}/code-agent-v1`, digest, root],
      env: { ...rest, [HELD_CERTS_VARIABLE]: NODE_EXTRA_CA_CERTS },
      ifMissing: "Node has moved since boxsync started. Start boxsync again.",
    }
    return yield* bringUp(launch, ({ program, reached, said }) =>
      Effect.gen(function* () {
        if (yield* reached(AGENT_MARKER)) return
        return yield* notStarted(`boxsync's agent did not start (${yield* program.ending})`, said())
      }),
    )
  })

/** A folder whose entry names another Node goes through a shell, which checks that Node as on any box. */
export const folderTransport = (address: FolderAddress): Effect.Effect<Transport, never, Caller> =>
  address.node === undefined
    ? Effect.map(programEnv, (env) => ({ key: env, open: openFolder(address.root, env) }))
    : throughShell(address, {
        argv: [],
        title: "this machine",
        ifMissing: "A box needs sh.",
        cures: [],
        otherwise: "Check that the box's Node runs.",
      })
