import { pythonHook } from "../python/hook.ts"
import type { Runner } from "../runner.ts"

export const pytest: Runner = {
  name: "pytest",
  entry: ({ scope, name }) => `${scope}::${name}`,
  programs: ["pytest", "py.test"],
  narrows: true,
  spares: true,
  ...pythonHook,
}
