import type { ServeRequest } from "../../domain/boxes.ts"
import type { CallOptions } from "../../domain/progress.ts"
import * as Op from "../../ops/serve.ts"
import { asCall } from "./call.ts"

export const serve = (request: ServeRequest, options?: CallOptions) => asCall(options)(Op.serve(request))
