import { RunRequest, type RunResult, type StartedRun } from "../../domain/exec.ts"
import type { UnfinishedResult } from "../../domain/jobs.ts"
import * as Run from "../../ops/exec/run.ts"
import { waitable } from "../../ops/jobs/waitable.ts"
import { frontOperation } from "./call.ts"

export const run = frontOperation<RunResult | StartedRun | UnfinishedResult>()(RunRequest, waitable(Run.run))
/** For a front end that has no `waitSec`. */
export const runToItsResult = frontOperation<RunResult | StartedRun>()(RunRequest, Run.run)
