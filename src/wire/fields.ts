import * as v from "valibot"
import { isEntryPath, isRelPath, type RelPath } from "../domain/path.ts"
import { malformed } from "../domain/wire-error.ts"
import type { Frame } from "./frames.ts"

// Messages are checked with valibot and not with Effect's Schema, which would triple the agent's start-up time.

/** A path below some folder, or that folder itself. */
export const Path = v.custom<RelPath>((input) => typeof input === "string" && isRelPath(input))

/** A path that a tree may hold. */
export const EntryPath = v.custom<RelPath>((input) => typeof input === "string" && isEntryPath(input))

export const Count = v.pipe(v.number(), v.safeInteger(), v.minValue(0))

/** A name that is safe to use for a file. */
export const Id = v.pipe(v.string(), v.regex(/^[0-9a-f]{8,64}$/))

export const message = <const Type extends string, const Entries extends v.ObjectEntries>(
  type: Type,
  entries: Entries,
): v.ObjectSchema<{ readonly type: v.LiteralSchema<Type, undefined> } & Entries, undefined> =>
  v.object({ type: v.literal(type), ...entries })

export type MessageSchema = v.GenericSchema<unknown, { readonly type: string }> & {
  readonly entries: { readonly type: { readonly literal: string } }
}

/** A message as it is sent. */
export type Message<S extends MessageSchema> = v.InferOutput<S>

/** A message as it is received, with its frame's body. */
export type Received<S extends MessageSchema> = v.InferOutput<S> & { readonly body: Buffer }

export const typeOf = (frame: Frame): unknown => (frame.head as { type?: unknown } | null)?.type

/** Checks a frame against the messages that may come now. */
export const parse = <const S extends ReadonlyArray<MessageSchema>>(
  frame: Frame,
  ...expected: S
): Received<S[number]> => {
  const schema = expected.find((one) => one.entries.type.literal === typeOf(frame))
  if (schema === undefined) {
    const wanted = expected.map((one) => one.entries.type.literal).join(" or ")
    throw malformed(`a message of type ${JSON.stringify(typeOf(frame) ?? null).slice(0, 40)} in place of ${wanted}`)
  }
  const parsed = v.safeParse(schema, frame.head, { abortEarly: true })
  if (parsed.success) return { ...parsed.output, body: frame.body }
  const [issue] = parsed.issues
  throw malformed(
    `a bad ${schema.entries.type.literal} message (${v.getDotPath(issue)}: ${issue.received.slice(0, 200)})`,
  )
}
