import { BuildRequest, type BuildResult } from "../../domain/build.ts"
import type { UnfinishedResult } from "../../domain/jobs.ts"
import {
  type AllowResult,
  InitRequest,
  type InitResult,
  ProjectRequest,
  UseBoxRequest,
  type UseBoxResult,
} from "../../domain/setup.ts"
import { waitable } from "../../ops/jobs/waitable.ts"
import * as Build from "../../ops/prepare/build.ts"
import * as Project from "../../ops/prepare/project.ts"
import { frontOperation } from "./call.ts"

export const build = frontOperation<BuildResult | UnfinishedResult>()(BuildRequest, waitable(Build.build))
export const buildToItsResult = frontOperation<BuildResult>()(BuildRequest, Build.build)
export const init = frontOperation<InitResult>()(InitRequest, Project.init)
export const allow = frontOperation<AllowResult>()(ProjectRequest, Project.allow)
export const useBox = frontOperation<UseBoxResult>()(UseBoxRequest, Project.useBox)
