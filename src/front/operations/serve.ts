import * as Op from "../../ops/serve.ts"
import { asCall } from "./call.ts"

export const serve = (...[request, options]: Parameters<typeof Op.serve>) => asCall(options)(Op.serve(request, options))
