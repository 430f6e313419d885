import * as Effect from "effect/Effect"
import { LOCAL } from "../../box/resolve.ts"
import type { Box } from "../../box/service.ts"
import { InvalidRequestError } from "../../domain/errors.ts"
import { someOf } from "../../domain/text.ts"
import type { Fs } from "../../fs/service.ts"
import { listBoxes } from "../operations/boxes.ts"

/** A caller picks among the boxes that the user set up. It cannot aim the server at an address of its own. */
export const chooseBox = (
  id: string | undefined,
  defaultBox: string,
): Effect.Effect<string, InvalidRequestError, Box | Fs> =>
  id === undefined || id === defaultBox || id === LOCAL
    ? Effect.succeed(id ?? defaultBox)
    : Effect.flatMap(listBoxes({ id: defaultBox }), ({ boxes }) => {
        const ids = boxes.map((box) => box.id)
        const message = `id must be one of ${someOf(ids, 20)}, or left out. For another box, ask the user to run boxsync box add NAME ADDRESS.`
        return ids.includes(id) ? Effect.succeed(id) : new InvalidRequestError({ field: "id", message })
      })
