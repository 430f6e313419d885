// What several tools have in common.
import { isAbsolute, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { field, optional, Positive, Text } from "../../domain/schema.ts"
import { termsOf } from "../../domain/voice.ts"
import { type Failure, failure } from "../failure.ts"
import { noteText } from "../notes/word.ts"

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
