// The public interface, read from the code. The reference and the pinned copy are both made from this.
import { readdirSync, readFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as AST from "effect/SchemaAST"
import { ExecRequest, ExecResult, RunRequest, RunResult } from "../../src/domain/exec.ts"
import { PullRequest, PullResult } from "../../src/domain/pull.ts"
import { SyncRequest } from "../../src/domain/sync-request.ts"
import { SyncResult } from "../../src/domain/sync-result.ts"
import { WhyRequest, WhyResult } from "../../src/domain/why.ts"
import { allCommands } from "../../src/front/cli/dispatch.ts"
import * as library from "../../src/front/index.ts"
import { CHECKOUT } from "../support/cli.ts"

export const commands = await Effect.runPromise(allCommands)

export const operations = {
  sync: { request: SyncRequest, result: SyncResult },
  exec: { request: ExecRequest, result: ExecResult },
  run: { request: RunRequest, result: RunResult },
  pull: { request: PullRequest, result: PullResult },
  why: { request: WhyRequest, result: WhyResult },
}

export const errorTags: string[] = Object.values(library)
  .filter((value) => value.prototype instanceof Error)
  .map((ErrorClass) => new ErrorClass({ message: "" })._tag)
  .sort()

const source = readdirSync(`${CHECKOUT}src`, { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".ts"))
  .map((path) => readFileSync(`${CHECKOUT}src/${path}`, "utf8"))

/** boxsync sets this one for its own agent. */
const INTERNAL = "BOXSYNC_HELD_CA_CERTS"

export const variables = [...new Set(source.join().match(/\bBOXSYNC_[A-Z_]+/g))]
  .filter((name) => name !== INTERNAL)
  .sort()

/** A type in TypeScript's notation. `nameOf` may give a short name for a part of it. */
export const typeOf = (ast: AST.AST, nameOf = (_: AST.AST): string | undefined => undefined): string => {
  const inner = (part: AST.AST) => typeOf(part, nameOf)
  const name = nameOf(ast)
  if (name !== undefined) return name
  if (AST.isRefinement(ast)) return inner(ast.from)
  if (AST.isUnion(ast))
    return ast.types
      .filter((type) => !AST.isUndefinedKeyword(type))
      .map(inner)
      .join(" | ")
  if (AST.isTupleType(ast)) return `${inner(ast.rest[0].type)}[]`
  if (!AST.isTypeLiteral(ast)) return String(ast)
  const members = [
    ...ast.propertySignatures.map(
      ({ name, isOptional, type }) => `${String(name)}${isOptional ? "?" : ""}: ${inner(type)}`,
    ),
    ...ast.indexSignatures.map(({ type }) => `[name]: ${inner(type)}`),
  ]
  return `{${members.join(", ")}}`
}
