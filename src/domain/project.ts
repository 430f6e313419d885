// The project file: its form, and what it comes to.
import * as Schema from "effect/Schema"
import type { Glob } from "./glob.ts"
import { isEntryPath, parseRelPath, type RelPath } from "./path.ts"
import { field, optional, Text, Variables } from "./schema.ts"

export const PROJECT_FILE = "boxsync.json"

const MOST_STEPS = 50
const MOST_CHECKS = 50
const MOST_SERVICES = 10

export type VariableMap = Readonly<Record<string, string>>

const isInside = (text: string): boolean => parseRelPath(text) !== undefined && !text.startsWith("~")

const Dir = Text.pipe(
  Schema.filter((text) => isInside(text) || "must be a folder inside the checkout, counted from its top", {
    jsonSchema: {},
  }),
)

export const OutPath: Schema.Schema<string> = Text.pipe(
  Schema.filter(
    (text) => {
      if (/[*?]/.test(text)) return "must be a path, and no glob"
      return (
        (isInside(text) && isEntryPath(parseRelPath(text) as string)) ||
        "must be a path below the step's dir, outside .git"
      )
    },
    { jsonSchema: {} },
  ),
)

const StepDefinition = Schema.Struct({
  dir: optional(Dir, "The folder that it runs in. The default is the top."),
  cmd: field(Text, "A shell line."),
  inputs: optional(
    Schema.Array(Text),
    "Globs, counted from dir, of the files that it reads. The default is a known installer's manifests, else every synced file.",
  ),
  out: optional(Schema.Array(OutPath), "The paths below dir that it makes. They are removed before it runs."),
  env: optional(Variables, "Variables for this step."),
})
export type StepDefinition = typeof StepDefinition.Type

const ServiceDefinition = Schema.Struct({
  cmd: field(
    Text,
    "A shell line that stays in the foreground. It gets a free $PORT and an empty folder $BOXSYNC_DATA.",
  ),
  env: optional(Variables, "Variables to add to the command's, with $PORT and $BOXSYNC_DATA filled in."),
  readyLog: optional(Text, "It is ready when its output has this text. The default is when $PORT accepts."),
  prepare: optional(Text, "A shell line that runs once it is ready, with its env, for migrations and seeds."),
  inputs: optional(
    Schema.Array(Text),
    "Globs of the files that it starts again for. The default is its shell script, or every synced file if it runs other code of the project or has a prepare line.",
  ),
})
export type ServiceDefinition = typeof ServiceDefinition.Type

export const GitSetting = Schema.Union(Schema.Boolean, Schema.Literal("full"))
export type GitSetting = typeof GitSetting.Type

export const ProjectFile = Schema.Struct({
  $schema: optional(Schema.String, "Where editors find this schema."),
  cmd: optional(Text, "The shell line to run when a call names none."),
  checks: optional(
    Schema.Record({ key: Schema.String, value: Text }).pipe(
      Schema.filter((all) => Object.keys(all).length <= MOST_CHECKS || `must have at most ${MOST_CHECKS} checks`, {
        jsonSchema: { maxProperties: MOST_CHECKS },
      }),
    ),
    "Shell lines by name. check runs each one, and judges it by itself.",
  ),
  keep: optional(Schema.Array(Text), "Globs of caches that check leaves in its trees from one run to the next."),
  env: optional(Variables, "Variables for the command, the steps and the services."),
  shell: optional(Text, "The shell that runs those lines. The default is sh."),
  include: optional(Schema.Array(Text), "Globs of ignored files to send too. They count only after boxsync allow."),
  git: optional(GitSetting, "Make each tree a git repository. It counts only after boxsync allow."),
  setup: optional(
    Schema.Array(StepDefinition).pipe(
      Schema.filter(({ length }) => length <= MOST_STEPS || `must have at most ${MOST_STEPS} steps`, {
        jsonSchema: { maxItems: MOST_STEPS },
      }),
    ),
    "Steps that run in order before the command, in each tree.",
  ),
  services: optional(
    Schema.Record({ key: Schema.String, value: ServiceDefinition }).pipe(
      Schema.filter(
        (all) => Object.keys(all).length <= MOST_SERVICES || `must have at most ${MOST_SERVICES} services`,
        {
          jsonSchema: { maxProperties: MOST_SERVICES },
        },
      ),
    ),
    "Background jobs that each tree has for itself, by name.",
  ),
})
export type ProjectFile = typeof ProjectFile.Type

/** One of a step's `inputs`: all that lies at or below `base` and, if there is a `glob`, matches that from there. */
export interface StepInput {
  readonly text: string
  readonly base: RelPath
  readonly glob?: Glob | undefined
}

/** A step whose paths have been checked. `out` counts from `dir`, and the others from the checkout's top. */
export interface Step {
  readonly dir: RelPath
  readonly cmd: string
  readonly out: ReadonlyArray<RelPath>
  readonly inputs: ReadonlyArray<StepInput> | undefined
  readonly env: VariableMap
}

export interface Service extends Omit<ServiceDefinition, "inputs"> {
  readonly inputs: ReadonlyArray<StepInput> | undefined
}

/** The settings that widen what is sent. */
export interface Widening {
  readonly include?: ReadonlyArray<string> | undefined
  readonly git?: GitSetting | undefined
}

/** A checkout's settings. Its `include` and `git` are only what the user has allowed. */
export interface Project extends Widening, Pick<ProjectFile, "cmd" | "checks" | "env" | "shell"> {
  /** The project file, if there is one. */
  readonly file?: string
  /** None if the file does not say. */
  readonly steps?: ReadonlyArray<Step> | undefined
  readonly services?: Readonly<Record<string, Service>> | undefined
  /** For `excluderOf`. */
  readonly keep?: ReadonlyArray<Glob> | undefined
  /** What the file asks for and the user has not allowed. */
  readonly unallowed?: Widening | undefined
}
