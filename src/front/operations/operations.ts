import * as Effect from "effect/Effect"
import {
  AddBoxRequest,
  type BoxChange,
  type BoxList,
  CheckBoxRequest,
  type CheckBoxResult,
  RemoveBoxRequest,
} from "../../domain/boxes.ts"
import { BuildRequest, type BuildResult } from "../../domain/build.ts"
import { type DestList, ListDestsRequest, RemoveDestRequest, type RemoveDestResult } from "../../domain/dests.ts"
import { ExecRequest, type ExecResult, RunRequest, type RunResult, type StartedRun } from "../../domain/exec.ts"
import type { UnfinishedResult } from "../../domain/jobs.ts"
import { ForwardRequest, type ForwardResult } from "../../domain/ports.ts"
import { PullRequest, type PullResult } from "../../domain/pull.ts"
import {
  type AllowResult,
  type InitResult,
  ProjectRequest,
  UseBoxRequest,
  type UseBoxResult,
} from "../../domain/setup.ts"
import { SyncRequest } from "../../domain/sync-request.ts"
import type { SyncResult } from "../../domain/sync-result.ts"
import { WhyRequest, type WhyResult } from "../../domain/why.ts"
import { Git } from "../../git/service.ts"
import * as Boxes from "../../ops/boxes.ts"
import * as Dests from "../../ops/dests.ts"
import * as Exec from "../../ops/exec/exec.ts"
import * as Run from "../../ops/exec/run.ts"
import { waitable } from "../../ops/jobs/waitable.ts"
import * as Ports from "../../ops/ports.ts"
import * as Build from "../../ops/prepare/build.ts"
import * as Project from "../../ops/prepare/project.ts"
import * as Pull from "../../ops/pull/pull.ts"
import * as Sync from "../../ops/sync/sync.ts"
import { frontOperation } from "./call.ts"

export const sync = frontOperation<SyncResult>()(SyncRequest, Sync.sync)
export const exec = frontOperation<ExecResult | UnfinishedResult>()(ExecRequest, waitable(Exec.exec))
export const run = frontOperation<RunResult | StartedRun | UnfinishedResult>()(RunRequest, waitable(Run.run))
/** For a front end that has no `waitSec`. */
export const runToItsResult = frontOperation<RunResult | StartedRun>()(RunRequest, Run.run)
export const pull = frontOperation<PullResult>()(PullRequest, Pull.pull)
export const forward = frontOperation<ForwardResult>()(ForwardRequest, Ports.forward)
export const why = frontOperation<WhyResult>()(WhyRequest, (request) =>
  Effect.flatMap(Git, (git) => git.explain(request)),
)
export const listDests = frontOperation<DestList>()(ListDestsRequest, Dests.listDests)
export const removeDest = frontOperation<RemoveDestResult>()(RemoveDestRequest, Dests.removeDest)
export const addBox = frontOperation<BoxChange>()(AddBoxRequest, Boxes.addBox)
export const removeBox = frontOperation<BoxChange>()(RemoveBoxRequest, Boxes.removeBox)
export const listBoxes = frontOperation<BoxList>()(CheckBoxRequest, Boxes.listBoxes)
export const checkBox = frontOperation<CheckBoxResult>()(CheckBoxRequest, Boxes.checkBox)
export const build = frontOperation<BuildResult | UnfinishedResult>()(BuildRequest, waitable(Build.build))
export const buildToItsResult = frontOperation<BuildResult>()(BuildRequest, Build.build)
export const init = frontOperation<InitResult>()(ProjectRequest, Project.init)
export const allow = frontOperation<AllowResult>()(ProjectRequest, Project.allow)
export const useBox = frontOperation<UseBoxResult>()(UseBoxRequest, Project.useBox)
