import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { BoxEntry } from "../domain/boxes.ts"
import { InvalidRequestError } from "../domain/errors.ts"
import { messageOf } from "../domain/text.ts"
import { readTextIfPresent } from "../fs/disk.ts"
import type { Home } from "../fs/home.ts"

export const LIST_VERSION = 1

const Stored = Schema.Struct({
  version: Schema.Literal(LIST_VERSION),
  boxes: Schema.Record({ key: Schema.String, value: BoxEntry }),
})

export type Boxes = ReadonlyMap<string, BoxEntry>

export const listFileOf = (home: Home): string => join(home.config, "boxes.json")

const brokenList = (file: string, fault: string, cure = "Mend the file, or delete it."): InvalidRequestError =>
  new InvalidRequestError({ field: "id", message: `The box list ${file} cannot be used. ${fault} ${cure}` })

const faultOf = (cause: unknown): string => {
  if (!ParseResult.isParseError(cause)) return `${messageOf(cause)}.`
  const [{ _tag, path, message }] = ParseResult.ArrayFormatter.formatErrorSync(cause) as [
    ParseResult.ArrayFormatterIssue,
  ]
  if (path.length === 0) return `It must look like {"version": ${LIST_VERSION}, "boxes": {}}.`
  return `${path.join(".")} ${_tag === "Type" ? "has the wrong type" : message}.`
}

const parseBoxes = (file: string, text: string): Boxes => {
  const json = JSON.parse(text)
  if (json?.version > LIST_VERSION) throw brokenList(file, "A newer boxsync wrote it.", "Upgrade this one.")
  const { boxes } = Schema.decodeUnknownSync(Stored)(json, { onExcessProperty: "error" })
  return new Map(Object.entries(boxes))
}

export const readBoxes = (file: string): Effect.Effect<Boxes, InvalidRequestError> =>
  Effect.try({
    try: () => {
      const text = readTextIfPresent(file)?.trim()
      return text ? parseBoxes(file, text) : new Map()
    },
    catch: (cause) => (cause instanceof InvalidRequestError ? cause : brokenList(file, faultOf(cause))),
  })
