import * as v from "valibot"
import { Count, message, Path } from "./fields.ts"
import { BaselineAhead, SourceName } from "./sync-messages.ts"

// exec → started, output…, exited. Meanwhile the client may send stop.
// findBaseline → baselineFound.

/** How long a command has between TERM and KILL. */
export const GRACE_SEC = 2

/** With `orRoot`, the root stands in for a `cwd` that the box does not have. */
const place = { cwd: Path, orRoot: v.boolean() }

export const Exec = message("exec", {
  ...place,
  cmd: v.string(),
  /** Pairs, since an object would lose names such as `constructor`. */
  env: v.array(v.tuple([v.string(), v.string()])),
  timeoutSec: v.optional(v.number()),
})

/** `cwd` is the real place, and `dest` the innermost synced folder that holds it. */
export const Started = message("started", {
  cwd: Path,
  dest: v.optional(v.object({ folder: Path, source: v.optional(SourceName) })),
})

/** The bytes are in the body. */
export const Output = message("output", { stream: v.picklist(["stdout", "stderr"]) })

export const Stop = message("stop", {})

export const Exited = message("exited", {
  exitCode: v.pipe(Count, v.maxValue(255)),
  timedOut: v.boolean(),
  durationMs: Count,
  /** The checkouts whose syncs changed its tree while it ran. */
  changedBy: v.optional(v.array(SourceName)),
})

export const FindBaseline = message("findBaseline", place)

/** `cwd` is the real place, `dest` the folder around it that has a baseline, and `baselineCwd` its match in there. */
export const BaselineFound = message("baselineFound", {
  cwd: Path,
  dest: Path,
  baselineCwd: Path,
  commitSha: v.pipe(v.string(), v.regex(/^[0-9a-f]{40,64}$/)),
  ahead: v.optional(BaselineAhead),
})
