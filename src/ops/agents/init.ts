// Adds the hook, the MCP server and the skill to a project's settings for a coding agent.
import { dirname, join } from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { FsError, InvalidRequestError, refuse } from "../../domain/errors.ts"
import { notesAmong, type Unworded } from "../../domain/notes.ts"
import type { Agent, InitResult } from "../../domain/setup.ts"
import { messageOf, printable } from "../../domain/text.ts"
import { replaceFile, unlessAbsent, withFileSystem } from "../../fs/platform.ts"
import { EDITS } from "./settings.ts"

const BOM = "\ufeff"

/** Where the nearest part of the path that exists really lies. */
const realPlaceOf = (path: string): Effect.Effect<string, PlatformError, FileSystem> =>
  Effect.gen(function* () {
    return (yield* unlessAbsent((yield* FileSystem).realPath(path))) ?? (yield* realPlaceOf(dirname(path)))
  })

/** The file's new text, if it needs one. */
const editedText = (
  folder: string,
  file: string,
  edit: (text: string) => string,
): Effect.Effect<string | undefined, PlatformError | InvalidRequestError, FileSystem> =>
  Effect.gen(function* () {
    if (!`${yield* realPlaceOf(file)}/`.startsWith(`${folder}/`))
      return yield* refuse("agent", printable(`${file} leads out of the project by a link, so nothing was changed.`))
    const stored = Buffer.from((yield* unlessAbsent((yield* FileSystem).readFile(file))) ?? []).toString()
    const bom = stored.startsWith(BOM) ? BOM : ""
    const text = yield* Effect.try({
      try: () => bom + edit(stored.slice(bom.length)),
      catch: (cause) => {
        const why = messageOf(cause).split("\n", 1).join("")
        const message = printable(`${file} cannot be added to (${why}), so nothing was changed. Mend it first.`)
        return new InvalidRequestError({ field: "agent", message })
      },
    })
    return text === stored ? undefined : text
  })

/** `folder` is a real path. Nothing is written unless every file can be understood. */
export const initAgent = (
  folder: string,
  agent: Agent,
): Effect.Effect<Unworded<InitResult>, InvalidRequestError | FsError> =>
  Effect.gen(function* () {
    const edits = Object.entries(EDITS[agent]).map(([path, edit]) => ({ file: join(folder, path), edit }))
    const texts = new Map<string, string>()
    for (const { file, edit } of edits) {
      const text = yield* editedText(folder, file, edit)
      if (text !== undefined) texts.set(file, text)
    }
    for (const [file, text] of texts) yield* replaceFile(file, text)
    const notes = notesAmong(texts.size > 0 && { code: "agent-asks", agent })
    return { ok: true, file: edits[0]?.file ?? folder, steps: [], changed: [...texts.keys()], notes } as const
  }).pipe(
    withFileSystem,
    Effect.mapError((error) =>
      error._tag === "InvalidRequestError"
        ? error
        : new FsError({ message: printable(messageOf(error.cause)), cause: error.cause }),
    ),
  )
