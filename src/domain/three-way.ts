import { type Entry, isExecutable, sameContent } from "./entry.ts"

/** One path's three versions. `undefined` is no file. The ancestor is what a sync or a pull last made both sides hold. */
export interface Versions {
  readonly ancestor: Entry | undefined
  readonly here: Entry | undefined
  readonly there: Entry | undefined
}

/** `plain` copies what the box has, `changes` what it changed, and `overwritten` what a sync replaced there. */
export type PullKind = "plain" | "changes" | "overwritten"

/** `take` has the file as it is to be here, or nothing to delete it. `keep` leaves a file that changed only here. */
export type Decision =
  | { readonly action: "none" | "keep" | "conflict" }
  | { readonly action: "take"; readonly isExecutable: boolean | undefined }

const hasSameContent = (a: Entry | undefined, b: Entry | undefined): boolean =>
  a === undefined || b === undefined ? a === b : sameContent(a, b)

const bitOf = (entry: Entry | undefined): boolean | undefined => entry && isExecutable(entry)

/** Who may read a file is each side's own business, so of its mode only the executable bit counts. */
export const sameFile = (a: Entry | undefined, b: Entry | undefined): boolean =>
  hasSameContent(a, b) && bitOf(a) === bitOf(b)

/** What a pull does with one path. Content decides, and the executable bit only where the content is the same. */
export const decide = (kind: PullKind, { ancestor, here, there }: Versions, isForced: boolean): Decision => {
  if (sameFile(here, there)) return { action: "none" }
  const asThere: Decision = { action: "take", isExecutable: bitOf(there) }
  if (isForced || (here === undefined && kind !== "changes")) return asThere

  if (hasSameContent(here, there)) return bitOf(there) === bitOf(ancestor) ? { action: "keep" } : asThere
  if (hasSameContent(there, ancestor)) return { action: "keep" }
  if (!hasSameContent(here, ancestor)) return kind === "plain" ? asThere : { action: "conflict" }
  // The box changed the content, and a chmod here goes with it.
  return bitOf(there) === bitOf(ancestor) ? { action: "take", isExecutable: bitOf(here) } : asThere
}
