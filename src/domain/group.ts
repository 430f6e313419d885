// A group's result has the fields of one box's, so that a reader who knows nothing of groups is not misled, and `boxes`.
import * as Schema from "effect/Schema"
import type { CheckBoxResult } from "./boxes.ts"
import type { CheckResult } from "./check.ts"
import { RunResult } from "./exec.ts"
import { field } from "./schema.ts"
import { SyncResult } from "./sync-result.ts"

/** A box that has no result. */
export const FailedBox = Schema.Struct({
  id: Schema.String,
  ok: Schema.Literal(false),
  error: Schema.Struct({ tag: Schema.String, message: Schema.String }),
})
export type FailedBox = typeof FailedBox.Type

export type BoxResult<Result> = (Result & { readonly id: string }) | FailedBox

const named = <Fields extends Schema.Struct.Fields>(
  fields: Fields,
): Schema.Struct<{ id: typeof Schema.String } & Fields> => Schema.Struct({ id: Schema.String, ...fields })

export const BOXES_DESCRIPTION = "In a group: each box's own result or error, in the order of the shards."

export const GroupSyncResult = Schema.Struct({
  ...SyncResult.fields,
  boxes: field(Schema.Array(Schema.Union(named(SyncResult.fields), FailedBox)), BOXES_DESCRIPTION),
})
export type GroupSyncResult = typeof GroupSyncResult.Type

export const GroupRunResult = Schema.Struct({
  ...RunResult.fields,
  boxes: field(Schema.Array(Schema.Union(named(RunResult.fields), FailedBox)), BOXES_DESCRIPTION),
})
export type GroupRunResult = typeof GroupRunResult.Type

/** A box that ran only a shard has a run's result, since the verdict is the group's. */
export type GroupCheckResult = CheckResult & { readonly boxes: ReadonlyArray<BoxResult<CheckResult | RunResult>> }

/** What `box check` finds. */
export interface GroupReadiness {
  readonly ok: boolean
  readonly notes?: ReadonlyArray<string>
  readonly boxes: ReadonlyArray<BoxResult<CheckBoxResult>>
}
