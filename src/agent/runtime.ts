// All that depends on whether the agent runs on the box's Node or on the runtime that boxsync brought.

import { readFileSync } from "node:fs"
import { userInfo } from "node:os"
import { dirname, isAbsolute } from "node:path"
import type { Variables } from "../runners/runner.ts"
import { HELD_PREFIX, RUNTIME_FLAGS, RUNTIME_FOLDER, RUNTIME_VARIABLES } from "../wire/install.ts"

const isBrought = dirname(process.argv0).endsWith(`/${RUNTIME_FOLDER}`)

/** Nothing on the box's own Node. */
export const runtimeName: string | undefined = isBrought ? `Bun ${process.versions.bun}` : undefined

/**
 * For a command's PATH: the folder of the box's Node, and never the runtime's. Where Node was found as a link, as
 * Homebrew's is, the package managers lie beside the link.
 */
export const nodeFolders = (): Array<string> =>
  isBrought ? [] : [dirname(isAbsolute(process.argv0) ? process.argv0 : process.execPath)]

/** The login shell of this user's account. Bun's `userInfo` knows only the environment. */
export const accountShell = (): string | undefined => {
  if (!isBrought) return userInfo().shell ?? undefined
  const accounts = readFileSync("/etc/passwd", "utf8").split("\n")
  return accounts.map((line) => line.split(":")).find(([, , uid]) => uid === `${process.getuid?.()}`)?.[6]
}

/** Puts back the variables that were changed for the runtime's start. */
export const restoreVariables = (): void => {
  if (!isBrought) return
  for (const name of Object.keys(RUNTIME_VARIABLES)) {
    const held = process.env[HELD_PREFIX + name]
    delete process.env[HELD_PREFIX + name]
    if (held === undefined) delete process.env[name]
    else process.env[name] = held
  }
}

export interface Interpreter {
  readonly program: string
  readonly words: ReadonlyArray<string>
  readonly variables: NodeJS.ProcessEnv
}

/** Starts this runtime again, for a script that comes on stdin. The script sees `-` as its first argument. */
export const interpreter = (): Interpreter =>
  isBrought
    ? {
        // `execPath` is wrong if a second client's install replaced the file as it started.
        program: process.argv0,
        // Given a bare `-`, Bun acts as a script runner, and puts a `node` of its own in the temporary folder.
        words: [
          ...RUNTIME_FLAGS,
          "-e",
          'Function("require", require("fs").readFileSync(0, "utf8"))(require)',
          "--",
          "-",
        ],
        variables: RUNTIME_VARIABLES,
      }
    : { program: process.execPath, words: ["-"], variables: {} }

/** Starts this runtime on a file, whose path is to follow. */
export const fileInterpreter = (): { words: ReadonlyArray<string>; variables: Variables } =>
  isBrought
    ? { words: [process.argv0, ...RUNTIME_FLAGS], variables: RUNTIME_VARIABLES }
    : { words: [process.execPath], variables: {} }
