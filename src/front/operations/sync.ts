import * as Op from "../../ops/sync/sync.ts"
import { asCall } from "./call.ts"

export const sync = (...[request, options]: Parameters<typeof Op.sync>) => asCall(options)(Op.sync(request, options))
