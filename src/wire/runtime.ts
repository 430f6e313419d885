// How the runtime that boxsync brings to a box with no Node is started. That runtime is Bun.
import { STATE_FOLDER } from "../domain/path.ts"

/** Below the root. */
export const RUNTIME_FOLDER = `${STATE_FOLDER}/runtime`

/** By itself Bun would read `.env` and `bunfig.toml` from its working folder, and download a module that it lacks. */
export const RUNTIME_FLAGS: ReadonlyArray<string> = ["--no-env-file", "--config=/dev/null", "--no-install"]

/**
 * Bun starts with these values, and without those that have none. So it takes no flags and no debugger from the box's
 * environment, keeps no cache in the home folder, and reports no crash.
 */
export const RUNTIME_VARIABLES: Readonly<Record<string, string | undefined>> = {
  BUN_OPTIONS: undefined,
  BUN_INSPECT: undefined,
  BUN_INSPECT_CONNECT_TO: undefined,
  BUN_INSPECT_NOTIFY: undefined,
  BUN_INSPECT_PRELOAD: undefined,
  BUN_RUNTIME_TRANSPILER_CACHE_PATH: "0",
  BUN_ENABLE_CRASH_REPORTING: "0",
}

/** With this before its name, the box's own value of such a variable is carried on to commands. */
export const HELD_PREFIX = "BOXSYNC_HELD_"
