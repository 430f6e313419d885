import * as Effect from "effect/Effect"
import type { GroupSyncResult } from "../../domain/group.ts"
import { SyncRequest } from "../../domain/sync-request.ts"
import type { SyncResult } from "../../domain/sync-result.ts"
import { WhyRequest, type WhyResult } from "../../domain/why.ts"
import { Git } from "../../git/service.ts"
import { orOnGroup } from "../../ops/group/choose.ts"
import * as Sync from "../../ops/sync/sync.ts"
import { frontOperation } from "./call.ts"

export const sync = frontOperation<SyncResult | GroupSyncResult>()(
  SyncRequest,
  orOnGroup(Sync.sync, async () => (await import("../../ops/group/sync.ts")).syncGroup),
)
export const why = frontOperation<WhyResult>()(WhyRequest, (request) =>
  Effect.flatMap(Git, (git) => git.explain(request)),
)
