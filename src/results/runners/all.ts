import type { Runner } from "../tally.ts"
import { cargo } from "./cargo.ts"
import { go } from "./go.ts"
import { jest } from "./jest.ts"
import { nodeSpec } from "./node-spec.ts"
import { pytest } from "./pytest.ts"
import { tap } from "./tap.ts"
import { tsc } from "./tsc.ts"
import { vitest } from "./vitest.ts"

/** All of them read every run, since one command may call several. */
export const RUNNERS: ReadonlyArray<Runner> = [vitest, jest, tap, nodeSpec, pytest, go, cargo, tsc]
