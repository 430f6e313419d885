export const VERDICTS = ["passed", "no-new-failures", "broken", "inconclusive"] as const

export type Verdict = (typeof VERDICTS)[number]

/** The worst has the lowest. */
export const rankOf = (verdict: Verdict = "broken"): number =>
  ["broken", "inconclusive", "no-new-failures", "passed"].indexOf(verdict)

export const worstVerdict = (verdicts: ReadonlyArray<Verdict>): Verdict =>
  verdicts.reduce((worst, verdict) => (rankOf(verdict) < rankOf(worst) ? verdict : worst), "passed")

/** A code is public: add to these, and rename none. */
export const DOUBT_CODES = [
  "missing-box",
  "tree-changed",
  "foreign-code",
  "shared-install",
  "baseline-ahead",
  "same-files",
  "unknown-trees",
  "no-baseline",
  "baseline-unfit",
  "setup-failed",
  "wrong-tool",
  "left-home",
  "untested-project",
  "tests-changed",
  "background",
  "hidden-exit",
  "no-tests",
  "stopped-early",
  "never-exits",
  "load-failure",
  "flaky",
  "different-failure",
  "ambiguous-name",
  "matched-by-lines",
  "unexplained-failure",
] as const

export type DoubtCode = (typeof DOUBT_CODES)[number]

export interface Doubt {
  readonly code: DoubtCode
  /** What is in doubt, and how to settle it. */
  readonly message: string
}

/** A baseline, as the user named it, that holds commits which the revision of their own tree lacks. */
export interface BaselineAhead {
  readonly revision: string
  readonly head: string
  readonly commits: number
}
