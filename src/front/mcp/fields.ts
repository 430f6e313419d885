// What several tools have in common.
import { isAbsolute, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { splitIds } from "../../box/group.ts"
import { LOCAL } from "../../box/resolve.ts"
import { Box } from "../../box/service.ts"
import { ISOLATED_KINDS } from "../../domain/boxes.ts"
import { type InvalidRequestError, refuse } from "../../domain/errors.ts"
import { field, optional, Positive, Text } from "../../domain/schema.ts"
import { someOf } from "../../domain/text.ts"
import { termsOf } from "../../domain/voice.ts"
import type { Fs } from "../../fs/service.ts"
import { type Failure, failure } from "../failure.ts"
import { noteText } from "../notes/word.ts"
import { listBoxes } from "../operations/boxes.ts"
import { asCall } from "../operations/call.ts"

/** Many clients cancel a call after 60 s, which would end its work. */
export const USUAL_WAIT_SEC = 50

export const id = optional(Text, "The box, if not the default.")

export const localPath = field(Text, "Absolute path of the folder, or one file.")

/** For a tool that calls `chooseDest`. */
export const dest = optional(Text, "Default: the folder's name.")

export const waitSec = optional(Positive, `Then return with running: true. Default ${USUAL_WAIT_SEC}.`)

/** A caller cannot see the server's folder, so it is told where a relative path led, whatever came of it. */
export const withPathNote =
  (localPath: string) =>
  <A extends { readonly [Key in "notes" | "noteCodes"]?: ReadonlyArray<string> | undefined }, R>(
    work: Effect.Effect<A, Failure, R>,
  ): Effect.Effect<A, Failure, R> => {
    if (isAbsolute(localPath)) return work
    const code = "relative-path"
    const note = noteText({ code, path: resolve(localPath) }, termsOf("mcp"))
    return Effect.mapBoth(work, {
      onFailure: ({ _tag, message }) => failure(_tag, `${message}\n${note}`),
      onSuccess: (result) => ({
        ...result,
        notes: [note, ...(result.notes ?? [])],
        noteCodes: [code, ...(result.noteCodes ?? [])],
      }),
    })
  }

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

const isIsolated = (id: string): Effect.Effect<boolean, never, Box> =>
  Effect.flatMap(Box, ({ find }) => find(id)).pipe(
    asCall(),
    Effect.match({ onFailure: () => false, onSuccess: ({ kind }) => ISOLATED_KINDS.includes(kind) }),
  )

/**
 * A caller picks among the boxes that the user set up, and those of the user's groups, which results and notes name.
 * It cannot aim the server at an address of its own, or leave an isolated box for `local`.
 */
export const chooseBox = (
  id: string | undefined,
  defaultBox: string,
): Effect.Effect<string, InvalidRequestError, Box | Fs> =>
  Effect.gen(function* () {
    if (id === undefined || id === defaultBox) return defaultBox
    const isConfined = yield* isIsolated(defaultBox)
    if (id === LOCAL && !isConfined) return id
    const { boxes } = yield* listBoxes({ id: defaultBox })
    const ids = boxes.map((box) => box.id).filter((one) => one !== LOCAL || !isConfined)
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
