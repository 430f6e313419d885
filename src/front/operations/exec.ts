import * as Op from "../../ops/exec/exec.ts"
import { asCall } from "./call.ts"

export const exec = (...[request, options]: Parameters<typeof Op.exec>) => asCall(options)(Op.exec(request, options))
