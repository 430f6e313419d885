import * as Effect from "effect/Effect"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { InvalidRequestError } from "./errors.ts"
import type { Terms } from "./voice.ts"

/** A required field. Its description serves the CLI's help, the MCP tools and the reference. */
export const field = <A, I>(
  schema: Schema.Schema<A, I>,
  description: string,
): Schema.PropertySignature<":", A, never, ":", I> => Schema.propertySignature(schema).annotations({ description })

export const optional = <A, I>(
  schema: Schema.Schema<A, I>,
  description: string,
): Schema.optional<Schema.Schema<A, I>> => Schema.optional(schema).annotations({ description })

export const Text: Schema.Schema<string> = Schema.String.pipe(
  Schema.filter((text) => (text === "" ? "must not be empty" : !text.includes("\0") || "must not hold a NUL"), {
    jsonSchema: { minLength: 1 },
  }),
)

export const Positive: Schema.Schema<number> = Schema.Number.pipe(
  Schema.filter((number) => (number > 0 && Number.isFinite(number)) || "must be a number above 0", {
    // Gemini refuses a tool whose schema has `exclusiveMinimum`.
    jsonSchema: { minimum: 0 },
  }),
)

export const Strings: Schema.Schema<ReadonlyArray<string>> = Schema.Array(Schema.String)

const faultOfVariable = ([name, value]: [string, string]): string | undefined => {
  if (!/^[A-Za-z_]\w*$/.test(name))
    return `has the name ${JSON.stringify(name)}, but a shell passes on only names of letters, digits and _`
  return value.includes("\0") ? `must not hold a NUL, as ${name} does` : undefined
}

export const Variables: Schema.Schema<Readonly<Record<string, string>>> = Schema.Record({
  key: Schema.String,
  value: Schema.String,
}).pipe(Schema.filter((env) => Object.entries(env).map(faultOfVariable).find(Boolean), { jsonSchema: {} }))

export const BoxId = optional(Text, "The box. The default is BOXSYNC_BOX, else the checkout's own, else local.")

const loosely = (name: string): string => name.replace(/[-_]/g, "").toLowerCase()

const complaint = (
  issue: ParseResult.ArrayFormatterIssue,
  name: string,
  known: Array<string>,
  terms: Terms,
): string => {
  if (name === "request") return `The request must be an object with these fields: ${known.join(", ")}.`
  if (issue._tag === "Missing") return `${terms.field(name)} is required.`
  if (issue._tag === "Refinement") return `${terms.field(name)} ${issue.message}.`
  if (known.includes(name)) return `${terms.field(name)} has the wrong type. ${issue.message.slice(0, 200)}.`
  const meant = known.find((other) => loosely(other) === loosely(name))
  return `Unknown field ${name}. ${meant ? `Did you mean ${meant}?` : `The fields are ${known.join(", ")}.`}`
}

/** Decodes a request. An unknown field is refused, so that `dry_run` never starts a real sync. */
export const decodeRequest = <A, I>(
  schema: Schema.Schema<A, I> & { readonly fields: object },
  input: unknown,
  terms: Terms,
): Effect.Effect<A, InvalidRequestError> =>
  Effect.mapError(ParseResult.decodeUnknown(schema)(input, { onExcessProperty: "error" }), (error) => {
    const [issue] = ParseResult.ArrayFormatter.formatIssueSync(error) as [ParseResult.ArrayFormatterIssue]
    const name = String(issue.path[0] ?? "request")
    return new InvalidRequestError({ field: name, message: complaint(issue, name, Object.keys(schema.fields), terms) })
  })
