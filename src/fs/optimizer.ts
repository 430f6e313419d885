import { setFlagsFromString } from "node:v8"

/** How much of a function runs before V8 optimizes it: about thirty times its own choice. */
const PATIENT_BUDGET = 2_000_000
/** A process that lives longer than this is repaid for optimizing. */
const PATIENT_MS = 3000
/** V8's own choice, by Node's major version. Later ones have no such flag. */
const USUAL_BUDGETS: Readonly<Record<number, number>> = { 18: 135_168, 20: 67_584 }

const { node, bun, deno } = process.versions
const usualBudget = (bun ?? deno) === undefined ? USUAL_BUDGETS[Number.parseInt(node, 10)] : undefined

/**
 * Left to itself V8 optimizes every function that a few thousand files pass through, which takes an eighth of a short
 * sync's CPU time. This leaves it only the really hot loops at first. It is for boxsync's own processes, not a library's
 * host. Cached code counts only under the flags that it was made with: load it before, and store it after the end.
 * Gives a function that brings the end forward.
 */
export const optimizeLateAtFirst = (): (() => void) => {
  if (usualBudget === undefined) return () => {}
  const end = (): void => setFlagsFromString(`--interrupt-budget=${usualBudget}`)
  setFlagsFromString(`--interrupt-budget=${PATIENT_BUDGET}`)
  setTimeout(end, PATIENT_MS).unref()
  return end
}
