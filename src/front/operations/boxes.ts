import * as Op from "../../ops/boxes.ts"
import { asCall } from "./call.ts"

export const addBox = (...[request, options]: Parameters<typeof Op.addBox>) =>
  asCall(options)(Op.addBox(request, options))
export const removeBox = (...[request, options]: Parameters<typeof Op.removeBox>) =>
  asCall(options)(Op.removeBox(request, options))
export const listBoxes = (...[request, options]: Parameters<typeof Op.listBoxes>) =>
  asCall(options)(Op.listBoxes(request, options))
export const checkBox = (...[request, options]: Parameters<typeof Op.checkBox>) =>
  asCall(options)(Op.checkBox(request, options))
