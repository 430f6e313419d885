import { accessSync, constants, statSync } from "node:fs"
import { resolve } from "node:path"
import { quietly } from "../../fs/disk.ts"
import { Refusal } from "../context.ts"
import { nodeFolders } from "../runtime.ts"
import { loginFolders } from "./login-path.ts"

/** The agent's variables, without what is boxsync's alone. */
export const ownEnvironment = (): NodeJS.ProcessEnv => {
  const { BOXSYNC_TOKEN: _, ...inherited } = process.env
  return inherited
}

/** The box's Node, the agent's own PATH, and then what a login shell adds. */
export const commandPath = async (root: string): Promise<string> => {
  const own = (process.env.PATH ?? "/usr/local/bin:/usr/bin:/bin").split(":")
  const present = [...nodeFolders().filter((folder) => !own.includes(folder)), ...own]
  const added = new Set((await loginFolders(root, ownEnvironment())).filter((folder) => !present.includes(folder)))
  return [...present, ...added].join(":")
}

const isProgram = (path: string): boolean =>
  quietly(() => {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  }) ?? false

/** `name` is one on `path`, or a path from `cwd`. */
export const findProgram = (name: string, path: string, cwd: string): string | undefined =>
  (name.includes("/") ? ["."] : path.split(":")).map((folder) => resolve(cwd, folder, name)).find(isProgram)

export const findShell = (shell: string, path: string, cwd: string): string => {
  const found = findProgram(shell, path, cwd)
  if (found !== undefined) return found
  throw new Refusal(
    "shell",
    `The box has no shell ${shell}. Give one program's name or path, such as bash, or install it.`,
  )
}
