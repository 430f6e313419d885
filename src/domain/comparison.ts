import type { RelPath } from "./path.ts"

/** How a file that differs will get its content: whole, as a delta against the box's version, or from the box itself. */
export type Difference = "upload" | "delta" | "onBox"

/**
 * What the box has at a path that the selection does not hold as such. `ours` is a file that a sync wrote and that has
 * not changed since. The contents of an `explored` folder are listed too, and those of a plain `folder` are not.
 */
export type Extra = "file" | "ours" | "folder" | "explored" | "repository" | "unreadable"

export const isFolderExtra = (extra: Extra): boolean => extra !== "file" && extra !== "ours"

export type Differences = ReadonlyMap<RelPath, Difference>
export type Extras = ReadonlyMap<RelPath, Extra>

/** An ignore file in dest that no sync wrote. */
export interface BoxIgnoreFile {
  readonly folder: RelPath
  readonly text: string
}

/** One answer of the box about its extras. */
export interface ExtrasListing {
  readonly extras: Extras
  /** Those that no earlier listing of this sync had. */
  readonly ignoreFiles: ReadonlyArray<BoxIgnoreFile>
  /** Once there is such a file: the extras, `ours` aside, that are or hold something that a sync wrote. */
  readonly written: ReadonlyArray<RelPath>
  /** The extras that a set-up step made. */
  readonly made: ReadonlyArray<RelPath>
}
