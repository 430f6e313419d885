import { spawnSync } from "node:child_process"

/** For `skipIf`: a test that lacks something is skipped on a laptop, and fails in CI. */
export const lacks = (what: string, isPresent: boolean) => {
  if (!isPresent && process.env.CI === "true") throw new Error(`CI needs ${what}`)
  return !isPresent
}

export const lacksProgram = (...names: string[]) =>
  names.some((name) => lacks(name, spawnSync("sh", ["-c", 'command -v "$0"', name]).status === 0))

/** For `skipIf`, around slow variants of tests that run anyway. `npm run soak` runs them all. */
export const isLeftToSoak = process.env.SOAK_VARIANTS === undefined
