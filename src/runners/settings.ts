// What one observed command's probes are told. Each command has a folder that holds them, this and their events.
import type { CoverFile } from "./cover/sightings.ts"
import type { TestName } from "./events.ts"

export const SETTINGS_FILE = "settings.json"

/** Each event is one `write` of whole lines to this file, opened for appending, so that processes can share it. */
export const EVENTS_FILE = "events.jsonl"

/** The id of the part that a process belongs to. */
export const PART_VARIABLE = "BOXSYNC_PART"

/** A probe sets it for its runner's children. Where it is set, probes report nothing and the shell is a plain one. */
export const INSIDE_TEST_VARIABLE = "BOXSYNC_INSIDE_TEST"

/** Without a `name`, every test of the scope. */
export interface Picked extends Partial<TestName> {
  readonly runner: string
  /** As in `started`. */
  readonly folder: string
  readonly scope: string
}

export interface Settings {
  /** The absolute folder of the tree that runs. */
  readonly tree: string
  /** The words that start the agent's own JavaScript runtime on a file, and the variables that it needs. */
  readonly interpreter: {
    readonly words: ReadonlyArray<string>
    readonly variables: Readonly<Record<string, string | undefined>>
  }
  /** The real shell of the command. */
  readonly shell: string
  /** What each variable that was changed to attach the probes held before, so that tests can have it back. */
  readonly originals: Readonly<Record<string, string | null>>
  /** What each of those was changed to. The command may have added to it since. */
  readonly attached: Readonly<Record<string, string>>
  /** Of the tests that the command would run, only these do. A runner that is left with none succeeds. */
  readonly only?: ReadonlyArray<Picked> | undefined
  /** These whole scopes are left out, by the runners that can. One that is left with none succeeds. */
  readonly spared?: ReadonlyArray<Picked> | undefined
  /** Whether to tell what each test file loads and reads. */
  readonly reach?: boolean | undefined
  /** Parts that are passed over as if they had succeeded. */
  readonly skippedParts?: ReadonlyArray<string> | undefined
  /** Whether to tell of a `Shortcut`, if the command has one. */
  readonly findsShortcut?: boolean | undefined
  /** The line in which the same command has told of one, in the same tree. It is taken. */
  readonly shortcut?: string | undefined
  /** Whether a package's scripts go on past a part that ran to its end and failed by its tests or diagnostics. */
  readonly goesOn: boolean
  /** Globs, from the command's folder, that pick the JUnit reports. */
  readonly reports?: ReadonlyArray<string> | undefined
  /** The files of which to see what lines run. That slows the command. */
  readonly cover?: ReadonlyArray<CoverFile> | undefined
  /** How long a runner that has finished may stay idle. */
  readonly idleSec: number
}
