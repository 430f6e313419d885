import { PullRequest, type PullResult } from "../../domain/pull.ts"
import * as Pull from "../../ops/pull/pull.ts"
import { frontOperation } from "./call.ts"

export const pull = frontOperation<PullResult>()(PullRequest, Pull.pull)
