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
