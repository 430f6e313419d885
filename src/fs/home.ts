import { homedir } from "node:os"
import { join, resolve } from "node:path"

/** boxsync's three folders on this machine. */
export interface Home {
  readonly config: string
  readonly cache: string
  readonly data: string
  /** The user's home folder, unless `BOXSYNC_HOME` keeps boxsync out of it. */
  readonly user: string | undefined
}

export const userHome = (env: NodeJS.ProcessEnv): string => env.HOME || homedir()

export const findHome = (env: NodeJS.ProcessEnv = process.env): Home => {
  const folder = (name: string, variable: string, usual: string): string =>
    env.BOXSYNC_HOME ? resolve(env.BOXSYNC_HOME, name) : resolve(env[variable] || join(userHome(env), usual), "boxsync")
  return {
    config: folder("config", "XDG_CONFIG_HOME", ".config"),
    cache: folder("cache", "XDG_CACHE_HOME", ".cache"),
    data: folder("data", "XDG_DATA_HOME", ".local/share"),
    user: env.BOXSYNC_HOME ? undefined : resolve(userHome(env)),
  }
}
