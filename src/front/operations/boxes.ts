import {
  AddBoxRequest,
  type BoxChange,
  type BoxList,
  CheckBoxRequest,
  type CheckBoxResult,
  RemoveBoxRequest,
  StopBoxRequest,
  type StoppedBox,
} from "../../domain/boxes.ts"
import { type DestList, ListDestsRequest, RemoveDestRequest, type RemoveDestResult } from "../../domain/dests.ts"
import type { GroupReadiness } from "../../domain/group.ts"
import { ForwardRequest, type ForwardResult } from "../../domain/ports.ts"
import * as Boxes from "../../ops/boxes.ts"
import * as Dests from "../../ops/dests.ts"
import { orOnGroup } from "../../ops/group/choose.ts"
import * as Ports from "../../ops/ports.ts"
import { frontOperation } from "./call.ts"

export const addBox = frontOperation<BoxChange>()(AddBoxRequest, Boxes.addBox)
export const removeBox = frontOperation<BoxChange>()(RemoveBoxRequest, Boxes.removeBox)
export const stopBox = frontOperation<StoppedBox>()(StopBoxRequest, Boxes.stopBox)
export const listBoxes = frontOperation<BoxList>()(CheckBoxRequest, Boxes.listBoxes)
export const checkBox = frontOperation<CheckBoxResult | GroupReadiness>()(
  CheckBoxRequest,
  orOnGroup(Boxes.checkBox, async () => (await import("../../ops/group/boxes.ts")).checkEveryBox),
)
export const listDests = frontOperation<DestList>()(ListDestsRequest, Dests.listDests)
export const removeDest = frontOperation<RemoveDestResult>()(RemoveDestRequest, Dests.removeDest)
export const forward = frontOperation<ForwardResult>()(ForwardRequest, Ports.forward)
