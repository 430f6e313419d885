import * as v from "valibot"
import { Count, EntryPath, Id, message, Path } from "./fields.ts"
import { Overwritten } from "./sync-messages.ts"

// prepare → for each tool: [stepBusy…] toolDone. For each step: [stepBusy…] [stepDue → answered] stepDone, or only stepSkipped.
// For each service: [stepBusy…] [stepDue → answered] serviceDone. Then prepared.
// A clean room's services last until release → released.
// The client runs a step that is due as it runs any command, while the box holds the step's locks.

/** Pairs, sorted by name. */
const Variables = v.array(v.tuple([v.string(), v.string()]))

/** A glob of a step's `inputs`. */
const StepInput = v.object({
  text: v.string(),
  /** The folder or file, counted from the request's folder, below which it can match. */
  base: Path,
  /** For paths counted from `base`. */
  glob: v.optional(v.object({ regex: v.string(), isPath: v.boolean() })),
})

export const StepSpec = v.object({
  /** Counted from the request's folder. */
  dir: Path,
  cmd: v.string(),
  /** Counted from `dir`. */
  out: v.array(EntryPath),
  inputs: v.optional(v.array(StepInput)),
  env: Variables,
})
export type StepSpec = v.InferOutput<typeof StepSpec>

export const ServiceSpec = v.object({
  name: v.string(),
  cmd: v.string(),
  env: Variables,
  readyLog: v.optional(v.string()),
  prepare: v.optional(v.string()),
  inputs: v.optional(v.array(StepInput)),
})
export type ServiceSpec = v.InferOutput<typeof ServiceSpec>

export const ServicesOrder = v.object({
  /** All that the tree is to have. */
  specs: v.array(ServiceSpec),
  /** For each of them. */
  env: Variables,
  readyWithinSec: v.number(),
  idleSec: v.pipe(v.number(), v.gtValue(0)),
})
export type ServicesOrder = v.InferOutput<typeof ServicesOrder>

export const Prepare = message("prepare", {
  folder: Path,
  steps: v.array(StepSpec),
  /** Also run the installs that the tree's manifests call for, with these variables. */
  deriveWith: v.optional(Variables),
  /** The project's variables, for its tools. */
  env: v.optional(Variables),
  /** The tree holds nobody's work, and nothing that an earlier run has left there may count. */
  isClean: v.optional(v.boolean()),
  /** The lines that will run after set-up, as far as they are known. Without this, no tool is looked for. */
  commands: v.optional(v.array(v.string())),
  /** Only say what the tree has of its tools, and which steps it has. */
  isPlan: v.optional(v.boolean()),
  /** Work in an `out` that is too large to keep a copy of may go without. */
  force: v.optional(v.boolean()),
  services: v.optional(ServicesOrder),
  shell: v.optional(v.string()),
  /** The folder holds what the box remembers of its last sync, so no file needs a look to tell that a step is current. */
  isJustSynced: v.boolean(),
  cacheMB: v.pipe(v.number(), v.minValue(0)),
})

export const StepBusy = message("stepBusy", {
  cmd: v.string(),
  doing: v.picklist(["waiting", "restoring", "storing", "starting", "downloading"]),
})

/** `cwd` is counted from the root. */
export const StepDue = message("stepDue", { cwd: Path, cmd: v.string(), env: Variables })

export const Answered = message("answered", { ok: v.boolean() })

export const StepDone = message("stepDone", {
  dir: Path,
  cmd: v.string(),
  state: v.picklist(["current", "restored", "ran", "failed"]),
  durationMs: Count,
  /** Equal keys mean equal output. */
  key: v.string(),
  /** All that it may make, counted from the tree's top. */
  out: v.array(EntryPath),
  /** Globs of its `inputs` that match no file. */
  unmatched: v.array(v.string()),
  /** It is an install that has run again, and that every synced file is an input of. */
  isReinstall: v.boolean(),
  /** Inputs that changed while it ran, so that its output is good for this call alone. */
  unsteady: v.array(Path),
  /** What it wrote outside `out`, so that its output was not cached. */
  strays: v.optional(v.array(Path)),
  kept: v.array(Overwritten),
})

export const ToolDone = message("toolDone", {
  name: v.string(),
  wanted: v.string(),
  state: v.picklist(["found", "installed", "missing"]),
  /** For a missing one, this is the box's other version, if it has one. */
  version: v.optional(v.string()),
  /** For a missing one. If `isFatal`, nothing runs. */
  lack: v.optional(v.object({ reason: v.string(), cure: v.string(), isFatal: v.boolean() })),
})

/** The tree lacks the step's folder. */
export const StepSkipped = message("stepSkipped", { dir: Path, cmd: v.string(), kept: v.array(Overwritten) })

export const ServiceDone = message("serviceDone", {
  name: v.string(),
  state: v.picklist(["running", "started", "failed"]),
  jobId: Id,
  port: Count,
  /** What it adds to the command's variables. */
  env: Variables,
  /** The end of its output. It has no exit code if it ran out of time. There is none if its `prepare` line failed. */
  failure: v.optional(v.object({ exitCode: v.optional(v.number()), stdout: v.string(), stderr: v.string() })),
})

export const Prepared = message("prepared", {
  /** What tools and installs add to the command's variables. */
  env: Variables,
  /** The box's own `PATH` for commands. */
  searchPath: v.string(),
  steps: v.array(v.object({ dir: Path, cmd: v.string() })),
})

export const Released = message("released", {})

/** All that the box says after `prepare`. */
export const PREPARE_EVENTS = [ToolDone, StepBusy, StepDue, StepDone, StepSkipped, ServiceDone, Prepared] as const
