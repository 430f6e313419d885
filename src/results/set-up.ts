// A set-up that failed, as a run that can be judged. A change that breaks the build has broken something.
import type { ServiceResult, StepResult } from "../domain/setup.ts"
import type { RunEvidence } from "./evidence.ts"
import { ALARMING } from "./read/lines.ts"
import { Explanation } from "./tally.ts"

const RUNNER = "set-up"
const LAST_LINES = 8

/** `clean` takes the tree's own path out of a line. */
export const failedSetup = (failed: StepResult | ServiceResult, clean: (line: string) => string): RunEvidence => {
  const title = "name" in failed ? `the service ${failed.name}` : `the set-up step \`${failed.cmd}\``
  const lines = `${failed.stdout ?? ""}\n${failed.stderr ?? ""}`
    .split("\n")
    .filter((line) => line.trim() !== "" && !line.includes("A complete log of this run"))
  const alarms = lines.filter((line) => ALARMING.test(line))
  const { message, reason } = (alarms.length > 0 ? alarms : lines.slice(-LAST_LINES)).reduce(
    (explanation, line) => explanation.say(clean(line)),
    new Explanation(),
  )
  const failure = { kind: "whole", name: `${title} (failed)`, title, scope: "", package: "", round: 0 } as const
  return {
    reports: [
      {
        runner: RUNNER,
        rounds: 1,
        tests: [],
        failures: [{ ...failure, message, reason }],
        gaps: [{ why: `${title} failed` }],
        hidesExits: false,
        silentFiles: [],
      },
    ],
    lines: { alarming: [], other: [], isCut: { alarming: false, other: false } },
    packages: { started: [], failed: [], stoppedBecause: `${title} failed` },
    exitCode: failed.exitCode || 1,
    timedOut: false,
    treeChanged: false,
    steps: [],
  }
}
