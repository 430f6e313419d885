// The search for a smallest set of hunks that makes a test fail, by delta debugging. Its caller makes the runs.
import { withoutNumbers } from "../../runners/lines/normalise.ts"
import { type Attempt, failuresIn, hasFailedIn, type Part, partOf } from "../attempt.ts"
import { hasReached } from "../ledger.ts"
import { alarmsOf } from "../lines.ts"
import { counterpartIn, type Seen } from "../pairing.ts"

/** What a run showed of one test. A mixture that does not build, or fails in another way, is `unknown`. */
export type MixtureOutcome = "failed" | "passed" | "unknown"

/** Positions in the list of hunks, in order. */
export type Mixture = ReadonlyArray<number>

export interface Guess {
  readonly mixture: Mixture
  /** The smallest set that is known to fail, for a caller that has to stop here. */
  readonly smallest: Mixture
}

/** Yields each mixture to try, and takes its outcome. It ends with the culprit, or nothing if no hunk is needed. */
export type CulpritSearch = Generator<Guess, Mixture | undefined, MixtureOutcome>

/** Cuts at the edge of a file where one is near, since hunks of one file often need each other. */
const halve = (set: Mixture, fileOf: (hunk: number) => string): Array<Mixture> => {
  const middle = set.length / 2
  const isEdge = (at: number): boolean => at > 0 && fileOf(set[at - 1] as number) !== fileOf(set[at] as number)
  const edges = [...set.keys()].filter((at) => isEdge(at) && Math.abs(at - middle) <= set.length / 6)
  const [cut = Math.ceil(middle)] = edges.sort((a, b) => Math.abs(a - middle) - Math.abs(b - middle))
  return [set.slice(0, cut), set.slice(cut)].filter(({ length }) => length > 0)
}

/** `files` gives each hunk's file. All of the hunks together are known to fail. */
export function* searchCulprit(files: ReadonlyArray<string>): CulpritSearch {
  const fileOf = (hunk: number): string => files[hunk] as string
  const tried = new Set<string>()
  const passing = [] as Array<ReadonlySet<number>>
  let parts = halve([...files.keys()], fileOf)

  function* fails(mixture: Mixture): Generator<Guess, boolean, MixtureOutcome> {
    // What lies within a set that passed is taken to pass too.
    if (tried.has(mixture.join()) || passing.some((set) => mixture.every((hunk) => set.has(hunk)))) return false
    tried.add(mixture.join())
    const outcome = yield { mixture, smallest: parts.flat() }
    if (outcome === "passed") passing.push(new Set(mixture))
    return outcome === "failed"
  }

  /** Keeps one part alone, or else drops every part that is not needed. Says whether the set got smaller. */
  function* shrink(): Generator<Guess, boolean, MixtureOutcome> {
    for (const part of parts)
      if (yield* fails(part)) {
        parts = halve(part, fileOf)
        return true
      }
    const before = parts.length
    for (const part of [...parts]) {
      const rest = parts.filter((other) => other !== part)
      if (rest.length > 1 && (yield* fails(rest.flat()))) parts = rest
    }
    return parts.length < before
  }

  while (parts.length > 1) {
    if (yield* shrink()) continue
    if (parts.every(({ length }) => length === 1)) break
    parts = parts.flatMap((part) => halve(part, fileOf))
  }
  // If the test fails there with no hunk at all, the search has found only its first guess.
  return (yield* fails([])) ? undefined : parts.flat()
}

/** A test that fails for another cause, such as a function that the mixture lacks, proves nothing. */
export const outcomeOfTest = (traced: Seen, attempt: Attempt): MixtureOutcome => {
  const found = counterpartIn(attempt, traced, "numbers")?.result
  if (found === undefined) return hasReached(attempt, traced) ? "passed" : "unknown"
  if (found.failure === undefined) return "passed"
  const isSame = withoutNumbers(found.failure.reason) === withoutNumbers(traced.result.failure?.reason ?? "")
  return isSame ? "failed" : "unknown"
}

/** For a part that fails and names no test. */
export const outcomeOfPart = (traced: Part, attempt: Attempt): MixtureOutcome => {
  const part = partOf(attempt, traced.id)
  if (part === undefined) return attempt.exitCode === 0 ? "passed" : "unknown"
  if (!hasFailedIn(attempt, part)) return part.exitCode === undefined ? "unknown" : "passed"
  const known = new Set(alarmsOf(traced).map(withoutNumbers))
  const isSame = part.exitCode === traced.exitCode && alarmsOf(part).every((line) => known.has(withoutNumbers(line)))
  return isSame && failuresIn(part).length === 0 ? "failed" : "unknown"
}
