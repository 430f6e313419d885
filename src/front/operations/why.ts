import * as Op from "../../source/why.ts"
import { asCall } from "./call.ts"

export const why = (...[request, options]: Parameters<typeof Op.why>) => asCall(options)(Op.why(request, options))
