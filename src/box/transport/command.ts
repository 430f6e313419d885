import * as Effect from "effect/Effect"
import type { Caller } from "../../domain/caller.ts"
import type { CommandAddress } from "../address.ts"
import type { Transport } from "../pipe.ts"
import { callerFolder } from "../program.ts"
import { throughShell } from "../shell/open.ts"

/** A command such as `docker compose exec` finds its box by the folder that it runs in. */
export const commandTransport = ({ argv, ...site }: CommandAddress): Effect.Effect<Transport, never, Caller> =>
  Effect.flatMap(callerFolder, (cwd) =>
    throughShell(site, {
      argv,
      cwd,
      // The program alone, since its arguments may hold a credential.
      title: `the box behind ${argv[0]}`,
      ifMissing: "Install it, or add the box again with the program's full path.",
      cures: [],
      otherwise:
        "The box's command must run its further arguments on the box, with stdin and stdout attached and no terminal.",
    }),
  )
