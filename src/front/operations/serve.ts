import type { ServeRequest } from "../../domain/boxes.ts"
import * as Op from "../../ops/serve.ts"
import { asCall, type CallOptions } from "./call.ts"

export const serve = (request: ServeRequest, options?: CallOptions) => asCall(options)(Op.serve(request))
