import { NODE_RUNNERS } from "./preload/runners.ts"
import { pytest } from "./pytest/runner.ts"
import type { Runner } from "./runner.ts"
import { unittest } from "./unittest/runner.ts"

/** One command may start several, so all of them watch every run. */
export const RUNNERS: ReadonlyArray<Runner> = [
  ...NODE_RUNNERS,
  // Probes in Python.
  pytest,
  unittest,
  // Wrapped test binaries.
  // Formats.
]
