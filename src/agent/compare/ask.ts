import { execFile } from "node:child_process"
import { MB } from "../../domain/limits.ts"
import { quietly } from "../../fs/disk.ts"
import { nodeFolders } from "../runtime.ts"

const PATIENCE_MS = 20_000

export type Variables = Readonly<Record<string, string | undefined>>

/** What a command with these variables would have. */
export const environmentWith = (given: ReadonlyArray<readonly [string, string]>): Variables => {
  const { BOXSYNC_TOKEN: _, ...inherited } = process.env
  return { ...inherited, PATH: [process.env.PATH, ...nodeFolders()].join(":"), ...Object.fromEntries(given) }
}

/** The JSON on the last lines that a program prints, whatever its exit code. Nothing if it gives none. */
export const askForJson = (
  [program = "", ...words]: ReadonlyArray<string>,
  cwd: string,
  env: Variables,
): Promise<unknown> =>
  new Promise((resolve) => {
    const options = { cwd, env, timeout: PATIENCE_MS, maxBuffer: 16 * MB }
    execFile(program, words, options, (_, stdout) =>
      resolve(quietly(() => JSON.parse(stdout.slice(Math.max(0, stdout.search(/^[[{]/m)))))),
    ).stdin?.end()
  })
