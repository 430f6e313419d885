import { expect, it } from "vitest"
import { startMcp } from "../support/mcp.ts"

/** What Gemini's function declarations take, which is the least of the large hosts. */
const FOR_MODELS = ["type", "description", "properties", "required", "items", "enum", "minimum", "maximum", "minLength"]
/** An output schema stays with the host, which checks results against it. */
const FOR_HOSTS = [...FOR_MODELS, "anyOf", "additionalProperties"]

const partsOf = (schema) => [
  schema,
  ...[...Object.values(schema.properties ?? {}), schema.items, schema.additionalProperties, ...(schema.anyOf ?? [])]
    .filter(Boolean)
    .flatMap(partsOf),
]

const keywordsBeyond = (allowed: string[], schema) =>
  partsOf(schema)
    .flatMap(Object.keys)
    .filter((keyword) => !allowed.includes(keyword))

it("describes its tools only with keywords that every host takes", async () => {
  for (const { name, inputSchema, outputSchema } of (await startMcp()).tools) {
    expect(keywordsBeyond(FOR_MODELS, inputSchema), name).toEqual([])
    expect(keywordsBeyond(FOR_HOSTS, outputSchema), name).toEqual([])
    for (const part of partsOf(inputSchema)) expect(part.type, name).toBeTypeOf("string")
  }
})

it("lists all its tools in under 14,000 characters", async () => {
  const { tools } = await startMcp()
  const sent = tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }))
  expect(JSON.stringify(sent).length).toBeLessThan(14_000)
})
