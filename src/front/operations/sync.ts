import * as Effect from "effect/Effect"
import { SyncRequest } from "../../domain/sync-request.ts"
import type { SyncResult } from "../../domain/sync-result.ts"
import { WhyRequest, type WhyResult } from "../../domain/why.ts"
import { Git } from "../../git/service.ts"
import * as Sync from "../../ops/sync/sync.ts"
import { frontOperation } from "./call.ts"

export const sync = frontOperation<SyncResult>()(SyncRequest, Sync.sync)
export const why = frontOperation<WhyResult>()(WhyRequest, (request) =>
  Effect.flatMap(Git, (git) => git.explain(request)),
)
