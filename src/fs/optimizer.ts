import { setFlagsFromString } from "node:v8"

/** How much of a function runs before V8 optimizes it: about thirty times its own choice. */
const PATIENT_BUDGET = 2_000_000
/** V8's own choice, by Node's major version. Later ones have no such flag. */
const USUAL_BUDGETS: Readonly<Record<number, number>> = { 18: 135_168, 20: 67_584 }

const { node, bun, deno } = process.versions
const usualBudget = (bun ?? deno) === undefined ? USUAL_BUDGETS[Number.parseInt(node, 10)] : undefined

/**
 * Left to itself V8 optimizes every function that a few thousand files pass through, which takes an eighth of a first
 * sync's CPU time and is never repaid. This leaves it the really hot loops. It is for boxsync's own processes, not a
 * library's host. Cached code counts only under the flags that it was made with, so load and store that while this is off.
 */
export const optimizeLate = (isOn: boolean): void => {
  if (usualBudget !== undefined) setFlagsFromString(`--interrupt-budget=${isOn ? PATIENT_BUDGET : usualBudget}`)
}
