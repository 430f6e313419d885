import * as Schema from "effect/Schema"
import type { CheckResult } from "./check.ts"
import type { BoxError, InvalidRequestError, SyncError } from "./errors.ts"
import { commandFields, type ExecResult } from "./exec.ts"
import type { PortPair } from "./ports.ts"
import { optional, Text } from "./schema.ts"
import { type SetupResult, setupField } from "./setup.ts"
import { SyncRequest } from "./sync-request.ts"
import type { SyncResult } from "./sync-result.ts"

export const WatchRequest = Schema.Struct({
  ...SyncRequest.fields,
  ...commandFields,
  cmd: optional(Text, "A shell line to run in dest after each sync that changed something."),
  check: optional(Schema.Boolean, "After each change, check it with the test files that it can reach."),
  ...setupField,
})
export type WatchRequest = typeof WatchRequest.Type

export type WatchEvent =
  | { readonly type: "forwarded"; readonly ports: ReadonlyArray<PortPair> }
  | { readonly type: "synced"; readonly result: SyncResult }
  | { readonly type: "notSynced"; readonly error: SyncError }
  | { readonly type: "prepared"; readonly result: SetupResult }
  | { readonly type: "running"; readonly cmd: string }
  | { readonly type: "ran"; readonly result: ExecResult }
  | { readonly type: "checked"; readonly result: CheckResult }
  | { readonly type: "notRun"; readonly error: InvalidRequestError | BoxError }
