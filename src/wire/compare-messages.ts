import * as v from "valibot"
import { message, Path } from "./fields.ts"

// surveyTree → treeSurveyed.
// compareTrees → treesCompared.

const Lines = v.array(v.string())

/** One program that a command starts, once the project's scripts have been put in place of their names. */
const Step = v.object({
  /** Its words, without variables and launchers such as `npx` before them, and without the program's folder. */
  line: v.string(),
  /** What joins it to the next. `set -e` and a script's `pre` and `post` count as `&&`. */
  next: v.picklist(["&&", "||", ";", "|", "&"]),
  /** It starts a package that its tool leaves out if another fails: the package's folder and name. */
  startsPackage: v.optional(Lines),
  /** It has steps of its own that could not be read, and stops at the first that fails. */
  hasHiddenSteps: v.optional(v.boolean()),
  /** Its settings make it stop at its first failure: how to make it go on. */
  bailCure: v.optional(v.string()),
  /** Its script sends some output to a file. */
  mayBeRedirected: v.optional(v.boolean()),
})
export type Step = v.InferOutput<typeof Step>

const command = { cmd: v.string(), env: v.array(v.tuple([v.string(), v.string()])) }

/** `cwd` lies in `tree`. `other` is the tree that it is compared with. */
export const SurveyTree = message("surveyTree", { ...command, tree: Path, cwd: Path, other: v.optional(Path) })

/** `foreignCode` says how the command would run the project's code from outside the tree, and gives the cure. */
export const TreeSurveyed = message("treeSurveyed", {
  /** If the command is one call of a package's script: a line that does the same, with that script written out. */
  script: v.optional(v.string()),
  /** It changes with any path that was cloned into the tree. */
  copies: v.optional(v.string()),
  steps: v.array(Step),
  foreignCode: v.optional(v.string()),
})

/** `cwd` lies in `dest`. */
export const CompareTrees = message("compareTrees", { ...command, dest: Path, baseline: Path, cwd: Path })

/** How dest's files differ from the baseline's. The lists are cut where they grow long. */
const FileChanges = v.object({
  paths: Lines,
  deleted: Lines,
  /** Lines of text files that only dest has, and that only the baseline has. */
  addedLines: Lines,
  removedLines: Lines,
})
export type FileChanges = v.InferOutput<typeof FileChanges>

/** Manifests that differ between the trees, where nothing shows that each tree has an install of its own. */
const SharedInstall = v.object({
  /** The project's folder, counted from the tree's top. */
  dir: Path,
  manifests: Lines,
  /** The command that installs there, if one serves. */
  installer: v.optional(v.string()),
  /** Dest's install is known not to match dest's own manifests. */
  isMineStale: v.boolean(),
})
export type SharedInstall = v.InferOutput<typeof SharedInstall>

/** There are no `changes` if the box has no record of what the trees were sent. */
export const TreesCompared = message("treesCompared", {
  changes: v.optional(FileChanges),
  sharedInstalls: v.array(SharedInstall),
})
