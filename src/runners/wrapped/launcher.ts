// Shell stubs start the wrappers through one script, which keeps the project's variables from acting on the runtime.
import { shellLine } from "../../domain/text.ts"
import type { Runner, Variables } from "../runner.ts"
import { RUNTIME_VARIABLES } from "../shell/runner.ts"

/** Below the command's folder. It takes the path of a bundled probe, and that probe's arguments. */
export const LAUNCHER = "wrapped/launch"

const HELD_PREFIX = "BOXSYNC_ASIDE_"

export const launcher: NonNullable<Runner["files"]> = (folder, { interpreter: { words, variables } }) => {
  const names = [...new Set([...RUNTIME_VARIABLES, ...Object.keys(variables)])]
  const lines = [
    "#!/bin/sh",
    `export ${names.map((name) => `${HELD_PREFIX}${name}="\${${name}+=$${name}}"`).join(" ")}`,
    `unset ${names.join(" ")}`,
    ...Object.entries(variables).map(([name, value]) => `export ${shellLine([`${name}=${value}`])}`),
    // Each pipe that is read holds a thread, and Bun has only one for each core.
    "export UV_THREADPOOL_SIZE=8",
    `exec ${shellLine(words)} "${folder}/$@"`,
  ]
  return { [LAUNCHER]: `${lines.join("\n")}\n` }
}

/** The variables that the launcher was given. */
export const launchedWith = (env: Variables): Variables => {
  const given = { ...env }
  for (const [name, value] of Object.entries(env))
    if (name.startsWith(HELD_PREFIX)) {
      given[name] = undefined
      given[name.slice(HELD_PREFIX.length)] = value ? value.slice(1) : undefined
    }
  return given
}
