import * as Op from "../../ops/exec/run.ts"
import { asCall } from "./call.ts"

export const run = (...[request, options]: Parameters<typeof Op.run>) => asCall(options)(Op.run(request, options))
