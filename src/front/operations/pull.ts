import * as Op from "../../ops/pull/pull.ts"
import { asCall } from "./call.ts"

export const pull = (...[request, options]: Parameters<typeof Op.pull>) => asCall(options)(Op.pull(request, options))
