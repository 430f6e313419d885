import type { Runner } from "../tally.ts"
import { bats } from "./bats.ts"
import { cargo } from "./cargo.ts"
import { ctest } from "./ctest.ts"
import { go } from "./go.ts"
import { jest } from "./jest.ts"
import { mocha } from "./mocha.ts"
import { nodeSpec } from "./node-spec.ts"
import { pytest } from "./pytest.ts"
import { tap } from "./tap.ts"
import { tsc } from "./tsc.ts"
import { unittest } from "./unittest.ts"
import { vitest } from "./vitest.ts"

/** All of them read every run, since one command may call several. */
export const RUNNERS: ReadonlyArray<Runner> = [
  vitest,
  jest,
  mocha,
  tap,
  nodeSpec,
  pytest,
  unittest,
  go,
  cargo,
  ctest,
  bats,
  tsc,
]
