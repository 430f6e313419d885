import type { TestName } from "./events.ts"
import type { Settings } from "./settings.ts"

export type Variables = Readonly<Record<string, string | undefined>>

/** Knows one test runner or format. To add one, give it a folder and a row in `all.ts`. */
export interface Runner {
  /** As in `started` and in a result's `comparedBy`. */
  readonly name: string
  /** What results call a test. */
  readonly entry: (test: TestName) => string
  /** The names of its programs. A part that is one of these, and of which no run is heard, was not observed. */
  readonly programs: ReadonlyArray<string>
  /** It has only diagnostics, so a run of it without any is a good one. */
  readonly diagnoses?: boolean
  /** Files that it needs in `folder` and that depend on the settings, by their paths there. */
  readonly files?: (folder: string, settings: Pick<Settings, "interpreter">) => Readonly<Record<string, string>>
  /** Harmless files to leave in the place of those that a variable names, for a daemon that outlives the command. */
  readonly standIns?: Readonly<Record<string, string>>
  /** Nothing tells whether all of its results are there, since a build that fails early just writes fewer. */
  readonly isPiecemeal?: boolean
  /** Whether its probe heeds `Settings.only`. */
  readonly narrows: boolean
  /** Whether it tells what each test file reaches, and heeds `Settings.spared`. */
  readonly spares?: boolean
  /**
   * The variables that make it load its probe from `folder`, given those that the command has so far. The folder's
   * path has only letters, digits and `/._-`. Runners that share a probe may give the same function.
   */
  readonly attach?: (folder: string, env: Variables) => Readonly<Record<string, string>>
  /**
   * Programs to stand in front of on `PATH`, where the box has them, each with the path of a shell probe. That is
   * sourced with `$program` and its arguments, and unless it calls `exec` the real program follows.
   */
  readonly shims?: Readonly<Record<string, string>>
}

export const withinScope = ({ scope, name }: TestName): string => (scope === "" ? name : `${scope} > ${name}`)
