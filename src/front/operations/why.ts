import * as Effect from "effect/Effect"
import { callerTerms } from "../../domain/caller.ts"
import type { CallOptions } from "../../domain/progress.ts"
import { decodeRequest } from "../../domain/schema.ts"
import { WhyRequest } from "../../domain/why.ts"
import { Git } from "../../git/service.ts"
import { asCall } from "./call.ts"

export const why = (request: WhyRequest, options?: CallOptions) =>
  asCall(options)(
    Effect.gen(function* () {
      return yield* (yield* Git).explain(yield* decodeRequest(WhyRequest, request, yield* callerTerms))
    }),
  )
