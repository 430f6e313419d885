import * as v from "valibot"
import { Count, Id, message, Path } from "./fields.ts"
import { BaselineAhead, SourceName } from "./sync-messages.ts"

// exec → started, output…, observed…, exited. Meanwhile the client may send input, which inputTaken answers, resize and stop.
//   An exec whose jobId the box has seen gets begun. If the box cannot record the id, it first asks: confirm → confirm.
// findBaseline → baselineFound.

/** How long a command has between TERM and KILL. */
export const GRACE_SEC = 2

/** With `orRoot`, the root stands in for a `cwd` that the box does not have. */
const place = { cwd: Path, orRoot: v.boolean() }

export const commandFields = {
  ...place,
  cmd: v.string(),
  /** Pairs, since an object would lose names such as `constructor`. */
  env: v.array(v.tuple([v.string(), v.string()])),
  timeoutSec: v.optional(v.number()),
  shell: v.optional(v.string()),
}

const Cells = v.pipe(Count, v.minValue(1), v.maxValue(65_535))
const sizeFields = { rows: Cells, columns: Cells }

const Spot = v.object({ line: Count, witnesses: v.array(v.object({ line: Count, column: Count })) })

const Picked = v.object({ runner: v.string(), folder: v.string(), scope: v.string(), name: v.optional(v.string()) })

/** How a command's tests are observed. `runners/settings.ts` says what each of these means. */
const Observe = v.object({
  /** The tree that it runs in, and the one whose code it must not run. */
  tree: Path,
  other: Path,
  goesOn: v.boolean(),
  /** Whatever it leaves running is ended with it. */
  isSealed: v.boolean(),
  /** Folders count from the tree's top. */
  only: v.optional(v.array(Picked)),
  spared: v.optional(v.array(Picked)),
  reach: v.optional(v.boolean()),
  skippedParts: v.optional(v.array(v.string())),
  findsShortcut: v.optional(v.boolean()),
  shortcut: v.optional(v.string()),
  reports: v.optional(v.array(v.string())),
  cover: v.optional(v.array(v.object({ path: Path, spots: v.optional(v.array(Spot)) }))),
})
export type Observe = v.InferOutput<typeof Observe>

/** Whole lines of events are in the body. */
export const Observed = message("observed", {})

export const Exec = message("exec", {
  ...commandFields,
  jobId: v.optional(Id),
  hasInput: v.optional(v.boolean()),
  /** It runs in a terminal of this size, and its input is the keyboard. */
  terminal: v.optional(v.object(sizeFields)),
  observe: v.optional(Observe),
})

export const AlreadyStarted = message("begun", {})

export const Confirm = message("confirm", {})

/** The bytes are in the body. An empty one ends the input. */
export const Input = message("input", {})

export const Resize = message("resize", sizeFields)

export const InputTaken = message("inputTaken", { count: Count })

/** `cwd` is the real place, and `dest` the innermost synced folder that holds it. */
export const Started = message("started", {
  cwd: Path,
  dest: v.optional(v.object({ folder: Path, source: v.optional(SourceName) })),
})

/** The bytes are in the body. From a log, `skipped` bytes before them are no longer kept. */
export const Output = message("output", { stream: v.picklist(["stdout", "stderr"]), skipped: v.optional(Count) })

export const Stop = message("stop", {})

export const exitFields = {
  exitCode: v.pipe(Count, v.maxValue(255)),
  timedOut: v.boolean(),
  durationMs: Count,
  /** The checkouts whose syncs changed its tree while it ran. */
  changedBy: v.optional(v.array(SourceName)),
  isStopped: v.optional(v.boolean()),
  /** Something that it started has outlived its shell. */
  leftRunning: v.optional(v.boolean()),
  /** The disk had no room for the rest of its log. */
  isLogCut: v.optional(v.boolean()),
}

export const Exited = message("exited", exitFields)

export const FindBaseline = message("findBaseline", place)

/** `cwd` is the real place, `dest` the folder around it that has a baseline, and `baselineCwd` its match in there. */
export const BaselineFound = message("baselineFound", {
  cwd: Path,
  dest: Path,
  baselineCwd: Path,
  commitSha: v.pipe(v.string(), v.regex(/^[0-9a-f]{40,64}$/)),
  ahead: v.optional(BaselineAhead),
})
