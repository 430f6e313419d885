// What Turborepo needs beside the variables that every observed command has.
import { existsSync } from "node:fs"
import type { Variables } from "../runner.ts"
import { hasOldTurbo, upwardFrom } from "./packages.ts"
import { TURBO_SHIMS } from "./runner.ts"

/** Together they keep a version from before 2.3 away from its caches. */
const WITHOUT_OLD_CACHE = { TURBO_FORCE: "true", TURBO_REMOTE_ONLY: "true", TURBO_REMOTE_CACHE_READ_ONLY: "true" }

/** For a line that starts it. `folder` is the command's. */
export const forTurbo = (folder: string, env: Variables): Variables => {
  const here = process.cwd()
  const usesPnpm = upwardFrom(here).some((one) => existsSync(`${one}/pnpm-workspace.yaml`))
  return {
    ...env,
    ...(hasOldTurbo(here) && WITHOUT_OLD_CACHE),
    ...(usesPnpm && { PATH: `${folder}/${TURBO_SHIMS}:${env.PATH}` }),
  }
}
