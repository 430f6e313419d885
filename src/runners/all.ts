import { cargo } from "./cargo/runner.ts"
import { ctest } from "./ctest/runner.ts"
import { eslint } from "./eslint/runner.ts"
import { go } from "./go/runner.ts"
import { junit } from "./junit/runner.ts"
import { nextest } from "./nextest/runner.ts"
import { NODE_RUNNERS } from "./preload/runners.ts"
import { pytest } from "./pytest/runner.ts"
import type { Runner } from "./runner.ts"
import { shell } from "./shell/runner.ts"
import { bats, tap } from "./tap/runner.ts"
import { tsc } from "./tsc/runner.ts"
import { unittest } from "./unittest/runner.ts"

/** One command may start several, so all of them watch every run. */
export const RUNNERS: ReadonlyArray<Runner> = [
  ...NODE_RUNNERS,
  // Probes in Python.
  pytest,
  unittest,
  // Wrapped test binaries.
  go,
  cargo,
  nextest,
  // Formats.
  tap,
  bats,
  ctest,
  tsc,
  eslint,
  junit,
  // The shell that reads them.
  shell,
]
