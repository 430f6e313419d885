import { isDeepStrictEqual } from "node:util"
import type { Tool as Listing } from "@modelcontextprotocol/server"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as JSONSchema from "effect/JSONSchema"
import type * as Schema from "effect/Schema"
import type * as AST from "effect/SchemaAST"
import * as Struct from "effect/Struct"
import { decodeRequest } from "../../domain/schema.ts"
import { termsOf } from "../../domain/voice.ts"
import type { Failure } from "../failure.ts"
import type { Services } from "../layer.ts"
import type { CallOptions } from "../operations/call.ts"

export interface Call {
  /** The box for a request that names none. */
  readonly defaultBox: string
  readonly options: CallOptions
}

export interface Answer<A> {
  readonly result: A
  /** The call fell short, though it has a result to show. */
  readonly isError?: boolean
}

export interface Tool {
  readonly listing: Listing
  readonly call: (input: unknown, call: Call) => Effect.Effect<Answer<Record<string, unknown>>, Failure, Services>
}

type Request<A, I> = Schema.Schema<A, I> & { readonly fields: object }

type Described = { readonly ast: AST.AST; readonly fields: object }

interface ToolDefinition<A, I, Output extends Described & Schema.Schema.Any>
  extends Pick<Listing, "name" | "title" | "description" | "annotations"> {
  readonly input: Request<A, I>
  /** The fields that a host is told of, where that is not all. The others still work. */
  readonly listed?: ReadonlyArray<keyof A & string>
  /** The forms that a result can have. */
  readonly output: ReadonlyArray<Output>
  readonly call: (input: A, call: Call) => Effect.Effect<Answer<NoInfer<Output["Type"]>>, Failure, Services>
}

/** Some clients refuse a tool whose schema has `$schema`, `$ref`, or anything but an object at its root. */
const jsonSchemaOf = (schema: Described): Listing["inputSchema"] => ({
  ...(Object.keys(schema.fields).length === 0
    ? { properties: {} }
    : (JSONSchema.fromAST(schema.ast, { definitions: {}, topLevelReferenceStrategy: "skip" }) as object)),
  type: "object",
})

type Property = NonNullable<Listing["inputSchema"]["properties"]>[string]

/** One object that each of these fits, since a schema's root may be no union. */
const anyOf = (forms: ReadonlyArray<Listing["inputSchema"]>): Listing["inputSchema"] => {
  const names = [...new Set(forms.flatMap(({ properties = {} }) => Object.keys(properties)))]
  const typeOf = (name: string): Property => {
    const types = Arr.dedupeWith(
      forms.flatMap(({ properties }) => (properties?.[name] === undefined ? [] : [properties[name]])),
      isDeepStrictEqual,
    )
    return types.length === 1 ? (types[0] as Property) : { anyOf: types }
  }
  return {
    type: "object",
    properties: Object.fromEntries(names.map((name) => [name, typeOf(name)])),
    required: names.filter((name) => forms.every(({ required }) => required?.includes(name))),
  }
}

export const tool = <A, I, Output extends Described & Schema.Schema.Any>(
  definition: ToolDefinition<A, I, Output>,
): Tool => {
  const { input, listed, output, call, ...about } = definition
  const whole = jsonSchemaOf(input)
  const inputSchema = listed ? { ...whole, properties: Struct.pick(whole.properties ?? {}, ...listed) } : whole
  return {
    listing: { ...about, inputSchema: inputSchema as typeof whole, outputSchema: anyOf(output.map(jsonSchemaOf)) },
    call: (given, context) =>
      Effect.flatMap(decodeRequest(input, given, termsOf("mcp")), (request) => call(request, context)),
  }
}
