// What is seen of a command while it runs. Probes and the shell append these to one file, a line of JSON each.

export type TestOutcome = "passed" | "failed" | "skipped"

/** What went wrong, in the runner's own words. */
export interface Fault {
  /** Without colours or a stack trace, and at most `MOST_MESSAGE_LENGTH` long. It holds the values that differed. */
  readonly message: string
  /** Where it happened, in the test's own file if the trace passes through that. Absolute, or from the runner's folder. */
  readonly file?: string | undefined
  readonly line?: number | undefined
  /** The source at that place. It tells two assertions with one message apart, wherever their lines have moved to. */
  readonly statement?: string | undefined
}

export const MOST_MESSAGE_LENGTH = 20_000

/** A test, as one runner in one folder knows it. */
export interface TestName {
  /** The file, package or binary that holds it, as the runner shows that. It never holds the tree's own path. */
  readonly scope: string
  /** Its full name within the scope, with its groups. */
  readonly name: string
}

/** `run` is one start of one runner, and is unique within the file of events. */
export type RunnerEvent = { readonly run: string } & (
  | {
      readonly type: "started"
      readonly runner: string
      /** The absolute folder from which its scopes count. */
      readonly folder: string
      /** `PART_VARIABLE` as the runner found it. */
      readonly part?: string | undefined
      /** Of the process that is ended if it never exits. A format has none. */
      readonly pid?: number | undefined
      readonly parentPid?: number | undefined
    }
  /** Tests that the runner means to run. Each that never ends is unaccounted for, and so is a scope that has no `names` and of which nothing more is heard. */
  | { readonly type: "found"; readonly scope: string; readonly names?: ReadonlyArray<string> | undefined }
  /** So that a timeout or a crash can name the test that was running. */
  | ({ readonly type: "begun" } & TestName)
  | ({
      readonly type: "ended"
      readonly outcome: TestOutcome
      /** The test's own file, where that is not `scope`. Absolute, or from the runner's folder. */
      readonly file?: string | undefined
      readonly fault?: Fault | undefined
      /** It is marked as expected to fail, so `outcome` says nothing good of the code. */
      readonly expectsFailure?: boolean | undefined
      /** A pass that totals leave out: a Python subtest, or a test that holds a subtest which failed. */
      readonly isUncounted?: boolean | undefined
    } & TestName)
  /** A failure of a scope as a whole, or with an empty scope of the run. `how` is a phrase such as "did not load". */
  | {
      readonly type: "error"
      readonly scope: string
      readonly how: string
      readonly fault: Fault
      /** Whether it kept some of the scope's tests from running. */
      readonly stopsTests: boolean
    }
  /** A compiler's or linter's complaint. Its message starts with the code or the rule. */
  | { readonly type: "diagnostic"; readonly fault: Fault }
  /** Tests of a scope, or with none any tests, were kept from running. `why` follows "because", and names the cure. */
  | { readonly type: "gap"; readonly scope?: string | undefined; readonly why: string }
  /** The runner said that it has reached its end. Without this, a run acquits nothing. */
  | { readonly type: "finished" }
  /** The shell ended it, since it had finished and then stayed idle. */
  | { readonly type: "neverExits" }
)

/** Normalised lines of a part's output, for failures that no runner names. */
export interface OutputLines {
  /** Those that look like a failure, each with how often it came. */
  readonly alarming: ReadonlyArray<readonly [line: string, count: number]>
  readonly other: ReadonlyArray<string>
  /** Whether lines of each kind were left out. */
  readonly isCut: Readonly<Record<"alarming" | "other", boolean>>
}

/** `part` is one command of a shell line. Two trees give it one id if the same scripts lead to it in both. */
export type PartEvent = { readonly part: string } & (
  | {
      /** Sent before a line runs, for each of its parts, and for the `post` script or main script that is to follow it. */
      readonly type: "partFound"
      /** The part that started the script which holds this one. */
      readonly parent?: string | undefined
      /** The command as it is written. */
      readonly name: string
      /** The workspace member whose script it is. None for the package that the command was started in. */
      readonly package?: string | undefined
      /** It only changes the shell's state, as `cd` and `export` do. */
      readonly isBuiltin?: boolean | undefined
      /** Nothing is missed if it never starts: it follows `||`, or only prints. */
      readonly isOptional?: boolean | undefined
      /** Its failure is an answer that the line acts on, as in `test -f x || make x`. */
      readonly isCondition?: boolean | undefined
    }
  | { readonly type: "partStarted" }
  /** The settings left it out of this run. */
  | { readonly type: "partSkipped" }
  /** `exitCode` is the part's own, even if the chain went on. One that its own parts explain has no `lines`. */
  | { readonly type: "partExited"; readonly exitCode: number; readonly lines?: OutputLines | undefined }
  /** Something about it cannot be seen. `message` is whole sentences, which end with the cure. */
  | {
      readonly type: "partDoubt"
      readonly code: "stopped-early" | "hidden-exit" | "background" | "no-tests" | "foreign-code"
      readonly message: string
    }
)

export type Event = RunnerEvent | PartEvent

/**
 * Each script that the typed line starts tells how a rerun could start it without the package manager, or `null`. It is
 * of use only if there is one such script. Only the shell looks into it.
 */
export interface Shortcut {
  readonly shortcut: object | null
}

export const isShortcut = (line: string): boolean => line.startsWith('{"shortcut":')
