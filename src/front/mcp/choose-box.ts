import * as Effect from "effect/Effect"
import { splitIds } from "../../box/group.ts"
import { LOCAL } from "../../box/resolve.ts"
import { Box } from "../../box/service.ts"
import { type InvalidRequestError, refuse } from "../../domain/errors.ts"
import { someOf } from "../../domain/text.ts"
import type { Fs } from "../../fs/service.ts"
import { listBoxes } from "../operations/boxes.ts"
import { asCall } from "../operations/call.ts"

/** None if the cluster cannot be asked. */
const boxesIn = (id: string): Effect.Effect<Array<string>, never, Box> =>
  Effect.gen(function* () {
    const { find, members } = yield* Box
    const found = yield* find(id)
    return found.kind === "group" ? (yield* members(found)).boxes.map((box) => box.id) : []
  }).pipe(
    asCall(),
    Effect.orElseSucceed(() => []),
  )

/**
 * A caller picks among the boxes that the user set up, and those of the user's groups, which results and notes name.
 * It cannot aim the server at an address of its own.
 */
export const chooseBox = (
  id: string | undefined,
  defaultBox: string,
): Effect.Effect<string, InvalidRequestError, Box | Fs> =>
  Effect.gen(function* () {
    if (id === undefined || id === defaultBox || id === LOCAL) return id ?? defaultBox
    const { boxes } = yield* listBoxes({ id: defaultBox })
    const ids = boxes.map((box) => box.id)
    let strangers = splitIds(id, ids).filter((one) => !ids.includes(one))
    for (const group of boxes.filter(({ kind }) => kind === "group")) {
      const members = strangers.length === 0 ? [] : yield* boxesIn(group.id)
      strangers = strangers.filter((one) => !members.includes(one))
    }
    if (strangers.length === 0) return id
    return yield* refuse(
      "id",
      `id must be one of ${someOf(ids, 20)}, or left out. For another box, ask the user to run boxsync box add NAME ADDRESS.`,
    )
  })
