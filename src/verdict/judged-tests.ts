// Every result of a check, as it counts for the change.
import type { JudgedTest } from "../domain/events.ts"
import { type Attempt, fileOf, isFailed, labelOf, nameOfPart, type Result, resultsOf } from "./attempt.ts"
import type { Judgement } from "./judge.ts"
import { firstWhole, type Ledger } from "./ledger.ts"

const asTest = (result: Result, excuse?: string): JudgedTest => {
  const { file, line, message } = result.failure ?? {}
  const own = result.scope || result.file ? fileOf(result) : undefined
  return {
    suite: own ?? result.source.runner,
    name: labelOf(result),
    outcome: excuse === undefined ? result.outcome : "skipped",
    file,
    line,
    message: excuse === undefined ? message : `${excuse}\n${message}`,
  }
}

/** Those of the user's first run, and then the new failures that only the old tests or a part's lines show. */
export const judgedTests = (ledger: Ledger, judgement: Judgement): Array<JudgedTest> => {
  const { oldFailures, flaky, newFailures, namelessFailures } = judgement
  const excuses = new Map([
    ...oldFailures.map((result) => [result, "Already failing without this change."] as const),
    ...flaky.map(({ result }) => [result, "Flaky."] as const),
  ])
  for (const { result } of newFailures) excuses.delete(result)
  const mine = firstWhole(ledger, "mine") as Attempt
  return [
    ...resultsOf(mine)
      .filter((result) => isFailed(result) || !result.isUncounted)
      .map((result) => asTest(result, isFailed(result) ? excuses.get(result) : undefined)),
    ...newFailures.filter(({ attempt }) => attempt !== mine).map(({ result }) => asTest(result)),
    ...namelessFailures.map(({ part, lines }): JudgedTest => {
      const name = nameOfPart(part)
      return { suite: name, name, outcome: "failed", message: lines.join("\n") }
    }),
  ]
}
