import { RunRequest, type RunResult, type StartedRun } from "../../domain/exec.ts"
import type { GroupRunResult } from "../../domain/group.ts"
import type { UnfinishedResult } from "../../domain/jobs.ts"
import * as Run from "../../ops/exec/run.ts"
import { orOnGroup } from "../../ops/group/choose.ts"
import type { runGroup } from "../../ops/group/run.ts"
import { waitable } from "../../ops/jobs/waitable.ts"
import { frontOperation } from "./call.ts"

type Ended = RunResult | StartedRun | GroupRunResult

export const loadRunGroup = async (): Promise<typeof runGroup> => (await import("../../ops/group/run.ts")).runGroup

const runAnywhere = orOnGroup(Run.run, loadRunGroup)

export const run = frontOperation<Ended | UnfinishedResult>()(RunRequest, waitable(runAnywhere))
/** For a front end that has no `waitSec`. */
export const runToItsResult = frontOperation<Ended>()(RunRequest, runAnywhere)
