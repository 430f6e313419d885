// The public interface, read from the code. The reference and the pinned copy are both made from this.
import { readdirSync, readFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as AST from "effect/SchemaAST"
import * as Boxes from "../../src/domain/boxes.ts"
import { BuildRequest, BuildResult } from "../../src/domain/build.ts"
import { CheckRequest, CheckResult } from "../../src/domain/check.ts"
import * as Dests from "../../src/domain/dests.ts"
import { DoctorRequest, DoctorResult } from "../../src/domain/doctor.ts"
import { ExecRequest, ExecResult, RunRequest, RunResult } from "../../src/domain/exec.ts"
import * as Jobs from "../../src/domain/jobs.ts"
import { ForwardRequest, ForwardResult } from "../../src/domain/ports.ts"
import { PullRequest, PullResult } from "../../src/domain/pull.ts"
import * as Setup from "../../src/domain/setup.ts"
import { SyncRequest } from "../../src/domain/sync-request.ts"
import { SyncResult } from "../../src/domain/sync-result.ts"
import { WhyRequest, WhyResult } from "../../src/domain/why.ts"
import { allCommands } from "../../src/front/cli/dispatch.ts"
import * as library from "../../src/front/index.ts"
import { CHECKOUT } from "../support/cli.ts"

export const commands = await Effect.runPromise(allCommands)

/** The reference gives each of these one table for its request and one for its result. */
export const plainOperations = {
  build: { request: BuildRequest, result: BuildResult },
  forward: { request: ForwardRequest, result: ForwardResult },
  listJobs: { request: Jobs.ListJobsRequest, result: Jobs.JobList },
  jobLogs: { request: Jobs.JobLogsRequest, result: Jobs.JobLogs },
  stopJob: { request: Jobs.StopJobRequest, result: Jobs.StoppedJob },
  listDests: { request: Dests.ListDestsRequest, result: Dests.DestList },
  removeDest: { request: Dests.RemoveDestRequest, result: Dests.RemoveDestResult },
  init: { request: Setup.InitRequest, result: Setup.InitResult },
  allow: { request: Setup.ProjectRequest, result: Setup.AllowResult },
  useBox: { request: Setup.UseBoxRequest, result: Setup.UseBoxResult },
  doctor: { request: DoctorRequest, result: DoctorResult },
  listBoxes: { request: Boxes.CheckBoxRequest, result: Boxes.BoxList },
  stopBox: { request: Boxes.StopBoxRequest, result: Boxes.StoppedBox },
  removeBox: { request: Boxes.RemoveBoxRequest, result: Boxes.BoxChange },
}

export const operations = {
  ...plainOperations,
  check: { request: CheckRequest, result: CheckResult },
  waitForJob: { request: Jobs.WaitJobRequest, result: Jobs.UnfinishedResult },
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

/** boxsync sets these for its own agent and probes. */
const INTERNAL = /^BOXSYNC_(?:HELD_|ASIDE_|WRAPPED$|PROBES$|USE_FILE$|PART$|INSIDE_TEST$)/

export const variables = [...new Set(source.join().match(/\bBOXSYNC_[A-Z_]+/g))]
  .filter((name) => !INTERNAL.test(name))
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
