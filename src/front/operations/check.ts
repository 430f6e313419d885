import { CheckRequest, type CheckResult } from "../../domain/check.ts"
import type { UnfinishedResult } from "../../domain/jobs.ts"
import * as Check from "../../ops/check/check.ts"
import { waitable } from "../../ops/jobs/waitable.ts"
import { frontOperation } from "./call.ts"

export const check = frontOperation<CheckResult | UnfinishedResult>()(CheckRequest, waitable(Check.check))
/** For a front end that has no `waitSec`. */
export const checkToItsResult = frontOperation<CheckResult>()(CheckRequest, Check.check)
