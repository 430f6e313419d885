// Users' programs, scripts and agents depend on every line of interface.txt. Add to it with `npm run snapshots`.
// A line that goes or changes is a breaking change.
import { readFileSync } from "node:fs"
import * as effects from "boxsync"
import * as promises from "boxsync/promise"
import * as AST from "effect/SchemaAST"
import { expect, it } from "vitest"
import { labelOf, usageOf } from "../../src/front/cli/command.ts"
import { CHECKOUT } from "../support/cli.ts"
import { startMcp } from "../support/mcp.ts"
import { commands, errorTags, operations, typeOf, variables } from "./surface.ts"

const withoutProse = (value: unknown) =>
  JSON.stringify(value, (key, part) => (key === "description" ? undefined : part))

const fieldLines = (title: string, ast: AST.AST) =>
  AST.getPropertySignatures(ast).map(
    ({ name, isOptional, type }) => `${title} ${String(name)}${isOptional ? "?" : ""}: ${typeOf(type)}`,
  )

const schemaLines = (title: string, { properties, required = [] }) =>
  Object.entries(properties).map(
    ([name, type]) => `${title} ${name}${required.includes(name) ? "" : "?"}: ${withoutProse(type)}`,
  )

it("keeps the public interface", async () => {
  const { tools } = await startMcp()
  const { bin, exports } = JSON.parse(readFileSync(`${CHECKOUT}package.json`, "utf8"))
  const lines = [
    ...Object.keys(bin).map((name) => `bin ${name}`),
    ...Object.keys(exports).map((path) => `entry ${path}`),
    ...Object.keys(effects).map((name) => `export boxsync ${name}`),
    ...Object.keys(promises).map((name) => `export boxsync/promise ${name}`),
    ...Object.keys(promises.createClient()).map((name) => `client ${name}`),
    ...errorTags.map((tag) => `error ${tag}`),
    ...variables.map((name) => `variable ${name}`),
    ...Object.entries(operations).flatMap(([name, { request, result }]) => [
      ...fieldLines(`${name} request`, request.ast),
      ...fieldLines(`${name} result`, result.ast),
    ]),
    ...[...commands].flatMap(([name, command]) => [
      `usage ${usageOf(name, command)}`,
      ...command.parameters.flatMap((one) =>
        one.place === "flag" ? `flag ${name} ${labelOf(one)} (${one.kind})` : [],
      ),
    ]),
    ...tools.flatMap(({ name, annotations, inputSchema, outputSchema }) => [
      `tool ${name} annotations ${JSON.stringify(annotations)}`,
      ...schemaLines(`tool ${name} input`, inputSchema),
      ...schemaLines(`tool ${name} output`, outputSchema),
    ]),
  ]
  await expect(`${lines.sort().join("\n")}\n`).toMatchFileSnapshot("interface.txt")
})
