import { STATE_FOLDER } from "../domain/path.ts"
// What a box prints on the way to its agent. None of it is framed, since a shell prints most of it.

/** The box's shell is running boxsync's script. */
export const SHELL_MARKER = "boxsync-sh"
/** This version of the agent is not installed, or the box's choice of Nodes has changed. */
export const MISSING_MARKER = "boxsync-missing"
export const NO_NODE_MARKER = "boxsync-no-node"
/** The shell reads no more, so the kit can travel while Node starts. */
export const KIT_MARKER = "boxsync-send-kit"
/** Node is running, and reads the kit next. */
export const BOOT_MARKER = "boxsync-booted"

/** What an install needs. It travels as JSON, compressed with Brotli. */
export interface Kit {
  readonly agent: string
  /** The shell script that starts the installed agent. */
  readonly start: string
}

/**
 * Carries `NODE_EXTRA_CA_CERTS` past the agent's own start, and on to its commands. Loading the certificates would
 * double the time that Node takes to start, and the agent opens no connection.
 */
export const HELD_CERTS_VARIABLE = "BOXSYNC_HELD_CA_CERTS"

// How the runtime that boxsync brings to a box with no Node is started. That runtime is Bun.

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

/** In a container that stops when idle: the file to which the agent writes while it is in use. */
export const USE_VARIABLE = "BOXSYNC_USE_FILE"
