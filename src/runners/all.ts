import type { Runner } from "./runner.ts"

/** One command may start several, so all of them watch every run. */
export const RUNNERS: ReadonlyArray<Runner> = [
  // Probes in Node.
  // Probes in Python.
  // Wrapped test binaries.
  // Formats.
]
