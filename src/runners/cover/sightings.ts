// What a run that measures lines is asked, and what its probes answer. Such a run is never one that is judged.

/** Below the command's folder. Other runs are given none of the probes in it. */
export const COVER_FOLDER = "cover/"

/** A line of JSON for each sighting. Processes share it, as they do the file of events. */
export const SIGHTINGS_FILE = `${COVER_FOLDER}sightings.jsonl`

/** Lines count from 1, and columns from 0. */
export interface Position {
  readonly line: number
  readonly column: number
}

/** A line of code. It ran if the code did that stands at the first of its witnesses which a compiler has kept. */
export interface Spot {
  readonly line: number
  readonly witnesses: ReadonlyArray<Position>
}

export interface CoverFile {
  /** Within the tree. */
  readonly path: string
  /** Of JavaScript and TypeScript, where the engine cannot say which lines are code. */
  readonly spots?: ReadonlyArray<Spot> | undefined
}

type Lines = ReadonlyArray<number>

export type Sighting =
  /** These lines of a file are code, whether or not it was loaded. */
  | { readonly seen: "code"; readonly path: string; readonly lines: Lines }
  /** A process has loaded the file, and run these lines. */
  | { readonly seen: "ran"; readonly path: string; readonly lines: Lines }
  /** The same two, from a report that the command wrote. */
  | { readonly seen: "reported"; readonly path: string; readonly lines: Lines; readonly ran: Lines }
  /** Node has loaded a script of the tree. An opaque one has no source map, and is no file that was asked about as that is written. */
  | { readonly seen: "script"; readonly path: string; readonly isOpaque: boolean }
  /** A process holds counts that it has yet to write, or no longer does. */
  | { readonly seen: "holding" | "released"; readonly holder: string }

export const isSighting = (line: string): boolean => line.startsWith('{"seen":')
