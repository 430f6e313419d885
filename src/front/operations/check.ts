import * as Effect from "effect/Effect"
import { CheckRequest, type CheckResult } from "../../domain/check.ts"
import { DoctorRequest, type DoctorResult } from "../../domain/doctor.ts"
import type { GroupCheckResult } from "../../domain/group.ts"
import type { UnfinishedResult } from "../../domain/jobs.ts"
import * as Check from "../../ops/check/check.ts"
import * as Doctor from "../../ops/doctor.ts"
import { orOnGroup } from "../../ops/group/choose.ts"
import { waitable } from "../../ops/jobs/waitable.ts"
import { type CallOptions, frontOperation } from "./call.ts"

type Ended = CheckResult | GroupCheckResult

const checkOnAny = orOnGroup(Check.check, async () => (await import("../../ops/group/check.ts")).checkGroup)

export const checkAnywhere = (request: CheckRequest, options: CallOptions) => {
  const checking = checkOnAny(request, options)
  const { junit } = request
  if (junit === undefined) return checking
  return Effect.flatMap(
    Effect.promise(() => import("../../ops/check/junit.ts")),
    ({ writingJunit }) => writingJunit(junit, checking),
  )
}

export const check = frontOperation<Ended | UnfinishedResult>()(CheckRequest, waitable(checkAnywhere))
/** For a front end that has no `waitSec`. */
export const checkToItsResult = frontOperation<Ended>()(CheckRequest, checkAnywhere)

export const doctor = frontOperation<DoctorResult>()(DoctorRequest, Doctor.doctor)
