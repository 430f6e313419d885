import { ExecRequest, type ExecResult } from "../../domain/exec.ts"
import type { UnfinishedResult } from "../../domain/jobs.ts"
import * as Exec from "../../ops/exec/exec.ts"
import { waitable } from "../../ops/jobs/waitable.ts"
import { frontOperation } from "./call.ts"

export const exec = frontOperation<ExecResult | UnfinishedResult>()(ExecRequest, waitable(Exec.exec))
