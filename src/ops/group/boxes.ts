import * as Effect from "effect/Effect"
import type { BoxFault } from "../../box/endpoint.ts"
import type { Box, GroupRef } from "../../box/service.ts"
import type { Caller } from "../../domain/caller.ts"
import type { GroupReadiness } from "../../domain/group.ts"
import type { Unworded } from "../../domain/notes.ts"
import type { Fs } from "../../fs/service.ts"
import { checkBox } from "../boxes.ts"
import { boxResults, groupNotes, onEveryBox } from "./members.ts"

export const checkEveryBox = (group: GroupRef): Effect.Effect<Unworded<GroupReadiness>, BoxFault, Box | Fs | Caller> =>
  Effect.map(Effect.scoped(onEveryBox(group, checkBox)), (outcome) => {
    const boxes = boxResults(outcome, (result) => result)
    return { ok: boxes.every(({ ok }) => ok), notes: groupNotes(outcome, boxes, []), boxes }
  })
