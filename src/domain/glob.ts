import { foldersOf, nameOf, type RelPath } from "./path.ts"

/** A glob as a regular expression, so that the box can apply it without a library. */
export interface Glob {
  readonly regex: string
  /** If not, it matches a name at any depth. */
  readonly isPath: boolean
}

export const matcherOf = ({ regex, isPath }: Glob): ((path: RelPath) => boolean) => {
  // A name may hold a newline.
  const compiled = new RegExp(regex, "s")
  return (path) => compiled.test(isPath ? path : nameOf(path))
}

/** Tells whether one of the globs matches a path, or a folder that holds it. */
export const excluderOf = (globs: ReadonlyArray<Glob>): ((path: RelPath) => boolean) => {
  const matchers = globs.map(matcherOf)
  return (path) => matchers.some((matches) => matches(path) || foldersOf(path).some(matches))
}
