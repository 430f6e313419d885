// What the tests that a change adds or edits do on the code as it was.
import type { Proof } from "../../domain/check.ts"
import { type Attempt, failuresOf, isFailed, labelOf, type Result, testsOf } from "../attempt.ts"
import { counterpartIn, seenIn } from "../pairing.ts"
import { hasName, mayBeIn, type TestSide } from "./test-side.ts"

const ONLY_FAILS_TO_LOAD = " (only fails to load)"

/** `before` is the run of the user's tests on the base's code. A test that was rewritten to fit proves nothing. */
export const proveTests = (side: TestSide, mine: Attempt, before: Attempt, rewritten: ReadonlyArray<Result>): Proof => {
  const paths = [...new Set(side.hunks.map(({ file }) => file.path))]
  const isEdited = (test: Result): boolean =>
    side.editedTests.some(({ path, name }) => mayBeIn(side, test, path) && hasName(test.name, name))
  const discredited = new Set(rewritten.map(labelOf))
  const unloaded = failuresOf(before).filter(({ kind }) => kind !== "test")
  const proof = {
    failWithoutChange: [] as Array<string>,
    passAnyway: [] as Array<string>,
    unproven: [] as Array<string>,
  }

  const tests = testsOf(mine).filter((test) => paths.some((path) => mayBeIn(side, test, path)))
  for (const test of tests) {
    const label = labelOf(test)
    if (isFailed(test) || test.expectsFailure || discredited.has(label)) continue
    const outcome = test.outcome === "passed" && counterpartIn(before, seenIn(mine)(test), "measures")?.result.outcome
    const isKeptFromLoading = unloaded.some(
      ({ kind, scope }) => kind !== "error" || scope === "" || scope === test.scope,
    )
    if (outcome === "failed") proof.failWithoutChange.push(label)
    else if (!isEdited(test)) continue
    else if (outcome === "passed") proof.passAnyway.push(label)
    else if (outcome === undefined && isKeptFromLoading) proof.failWithoutChange.push(label + ONLY_FAILS_TO_LOAD)
    else proof.unproven.push(label)
  }
  for (const { path, name } of side.editedTests)
    if (!tests.some((test) => mayBeIn(side, test, path) && hasName(test.name, name)))
      proof.unproven.push(`${path} > ${name}`)
  return { ...proof, unproven: proof.unproven.length > 0 ? proof.unproven : undefined }
}
