// What the probes tell of a run that records what its test files reach. These lines go to the file of events.

/** Below the command's folder. Other runs are given none of the probes in it. */
export const REACH_FOLDER = "reach/"

/** In place of a reader: what is read for all tests, as by their runner or a global set-up. */
export const EVERY_TEST = ""

/** In place of a file: another program, thread or server was used, which may have read any. */
export const ANYTHING = "*"

/** Paths count from the tree's top. Whoever reaches the reader also reaches what it reads. */
export interface Reading {
  readonly reader: string
  readonly reads: string
}

export const isReading = (line: string): boolean => line.startsWith('{"reader":')
