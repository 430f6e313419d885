import { pythonHook } from "../python/hook.ts"
import type { Runner } from "../runner.ts"

/** Python's own runner, and those that are built on its suites. */
export const unittest: Runner = {
  name: "unittest",
  entry: ({ scope, name }) => `${scope}.${name}`,
  programs: ["unittest"],
  narrows: true,
  ...pythonHook,
}
