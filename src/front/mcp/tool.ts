import type { Tool as Listing } from "@modelcontextprotocol/server"
import * as Effect from "effect/Effect"
import * as JSONSchema from "effect/JSONSchema"
import type * as Schema from "effect/Schema"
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

type Struct<A, I> = Schema.Schema<A, I> & { readonly fields: object }

interface ToolDefinition<A, I, R, RI> extends Pick<Listing, "name" | "title" | "description" | "annotations"> {
  readonly input: Struct<A, I>
  readonly output: Struct<R, RI>
  readonly call: (input: A, call: Call) => Effect.Effect<Answer<R>, Failure, Services>
}

/** Some clients refuse a tool whose schema has `$schema`, `$ref`, or anything but an object at its root. */
const jsonSchemaOf = <A, I>(schema: Struct<A, I>): Listing["inputSchema"] => ({
  ...(Object.keys(schema.fields).length === 0
    ? { properties: {} }
    : (JSONSchema.fromAST(schema.ast, { definitions: {}, topLevelReferenceStrategy: "skip" }) as object)),
  type: "object",
})

/** Hosts pass an input schema on to a model, and Gemini refuses `additionalProperties`. Decoding enforces it anyway. */
const forModels = (schema: Listing["inputSchema"]): Listing["inputSchema"] =>
  JSON.parse(JSON.stringify(schema, (key, value) => (key === "additionalProperties" ? undefined : value)))

export const tool = <A, I, R extends Record<string, unknown>, RI>(definition: ToolDefinition<A, I, R, RI>): Tool => {
  const { input, output, call, ...about } = definition
  return {
    listing: { ...about, inputSchema: forModels(jsonSchemaOf(input)), outputSchema: jsonSchemaOf(output) },
    call: (given, context) =>
      Effect.flatMap(decodeRequest(input, given, termsOf("mcp")), (request) => call(request, context)),
  }
}
