import type { ServiceResult, StepResult } from "../domain/setup.ts"
import { groupBy } from "../domain/text.ts"
import { ALARMING } from "../runners/lines/collector.ts"
import { normalise, withoutNumbers } from "../runners/lines/normalise.ts"
import { type Attempt, NO_LINES, type Result } from "./attempt.ts"
import { MOST_MESSAGE_LENGTH, reasonOf } from "./words.ts"

const LAST_LINES = 8

/** A set-up that failed is a run that can be judged: a change that breaks the build has broken something. */
export const failedSetup = (failed: StepResult | ServiceResult, clean: (text: string) => string): Attempt => {
  const scope = "name" in failed ? `the service ${failed.name}` : `the set-up step \`${failed.cmd}\``
  const lines = clean(`${failed.stdout ?? ""}\n${failed.stderr ?? ""}`)
    .split("\n")
    .filter((line) => line.trim() !== "" && !line.includes("A complete log of this run"))
  const alarms = lines.filter((line) => ALARMING.test(line))
  const said = alarms.length > 0 ? alarms : lines.slice(-LAST_LINES)
  // An installer that tries again says the same each time, and the cause comes last.
  const once = [...groupBy(said, (line) => withoutNumbers(normalise(line.trim()))).values()].map(([line = ""]) => line)
  const failure = { message: once.join("\n").slice(0, MOST_MESSAGE_LENGTH), reason: reasonOf(said.map(normalise)) }
  const source = { part: "set-up", package: "", runner: "set-up", folder: "" }
  const exitCode = failed.exitCode || 1
  const results: Array<Result> = [{ kind: "set-up", source, scope, name: "failed", outcome: "failed", failure }]
  const part = { id: source.part, command: scope, package: "", exitCode, runs: [], results, lines: NO_LINES }
  const parts = [{ ...part, isTrivial: false, doubts: [] }]
  return { exitCode, timedOut: false, treeChanged: false, parts, commands: [], doubts: [] }
}
