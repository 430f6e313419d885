// What boxsync needs to know of one language's packaging. `all.ts` has the table.
import { parse as parseToml } from "smol-toml"
import { child, nameOf, parentOf, type RelPath } from "../domain/path.ts"
import type { ToolWish } from "./wishes.ts"

/** A tree's manifests, as `isManifest` picks them. */
export interface Manifests {
  readonly paths: ReadonlySet<RelPath>
  readonly read: (path: RelPath) => string | undefined
  /** Whether a folder holds a test file of this kind. Absent where only the manifests are known. */
  readonly hasTests?: (dir: RelPath, kind: RegExp) => boolean
}

/** A line that installs a project's dependencies and does nothing else. */
export interface Installer {
  readonly name: string
  /** The folder that it fills, counted from where it runs. */
  readonly folder: RelPath
  /** All that it may make in `dir`, counted from the tree's top. */
  readonly makes: (manifests: Manifests, dir: RelPath) => Array<RelPath>
  /** Whether it runs the project's own code or copies one of its folders, so that any file may matter. */
  readonly readsSources: (manifests: Manifests, dir: RelPath) => boolean
  /** A folder of programs that it makes, for the `PATH` of all that comes after it. */
  readonly programs?: string | undefined
  /** Variables for all that comes after it. */
  readonly env?: Readonly<Record<string, string>> | undefined
}

export interface Ecosystem {
  readonly name: "node" | "python" | "go" | "rust" | "jvm"
  /** Matches the paths of the files that say what a project is, or what to install. */
  readonly manifests: RegExp
  /** Matches the paths of its code. */
  readonly sources: RegExp
  /** Matches the paths of the files that hold tests. */
  readonly testFiles: RegExp
  /** Matches the paths of its runners' settings, and of what else only tests use. */
  readonly testSupport?: RegExp
  /**
   * For a file that holds a runner's settings or test scripts among other things: its new text, with those as they were.
   * Nothing if they are unchanged. `lines` are the commands that start the tests.
   */
  readonly testSettingsBack?: (
    path: RelPath,
    before: string,
    after: string,
    lines: ReadonlyArray<string>,
  ) => string | undefined
  /** The folders that hold a project or a member of one. */
  readonly folders: (manifests: Manifests) => Array<RelPath>
  /** For a language that needs no manifest: the folder of the project that a test file belongs to. */
  readonly folderOfTest?: (path: RelPath) => RelPath
  /** Globs of the members of a workspace. The caller brings the YAML parser, which would slow the agent's start. */
  readonly members?: (manifests: Manifests, dir: RelPath, parseYaml: (text: string) => unknown) => Array<string>
  readonly testCommand: (manifests: Manifests, dir: RelPath) => string | undefined
  /** Installed dependencies, and caches that check their own inputs, counted from each of `folders`. */
  readonly kept: ReadonlyArray<string>
  /** Matches the caches that tools keep inside an install. Each tree makes its own. */
  readonly caches?: RegExp
  /** Matches the files of an install that its package manager rewrites whenever it runs a command. */
  readonly restless?: RegExp
  /** The tools that the files in `dir` ask for. Of two wishes for one tool, the first counts. */
  readonly tools?: (manifests: Manifests, dir: RelPath) => Array<ToolWish>
  /** The line that installs the project in `dir`, if it needs one. */
  readonly install?: (manifests: Manifests, dir: RelPath) => string | undefined
  readonly installerOf?: (cmd: string) => Installer | undefined
}

export const has = ({ paths }: Manifests, dir: RelPath, name: string): boolean => paths.has(child(dir, name))

/** Empty if there is no such file. */
export const textAt = ({ read }: Manifests, dir: RelPath, name: string): string =>
  (read(child(dir, name)) ?? "").replace(/^\uFEFF/, "")

export const foldersWith = ({ paths }: Manifests, names: ReadonlyArray<string>): Array<RelPath> => [
  ...new Set([...paths].filter((path) => names.includes(nameOf(path))).map(parentOf)),
]

/** A manifest that is broken declares nothing: its own tool will say what is wrong with it. */
export const parsed = (parse: (text: string) => unknown, text: string): unknown => {
  try {
    return parse(text)
  } catch {
    return undefined
  }
}

export const tomlAt = (manifests: Manifests, dir: RelPath, name: string): unknown =>
  parsed(parseToml, textAt(manifests, dir, name))

export const valueAt = (data: unknown, ...keys: ReadonlyArray<string>): unknown =>
  keys.reduce((table, key) => Object(table)[key], data)

/** The texts in a list, or the one text that stands in a list's place. */
export const textsIn = (value: unknown): Array<string> => [value].flat().filter((item) => typeof item === "string")

/** The `exclude` of a workspace of Cargo or uv, as negated globs. */
export const exclusionsIn = (workspace: unknown): Array<string> =>
  textsIn(valueAt(workspace, "exclude")).map((glob) => `!${glob}`)

const SAMPLE_FOLDER =
  /(^|\/)(\.[^/]+|_*(examples?|samples?|demos?|templates?|fixtures?|tests?|testdata|e2e|bench(marks?)?|docs?|vendor|third.party)_*)(\/|$)/

/** A manifest in such a folder is an illustration or a test's input, and no project. */
export const isSample = (folder: RelPath): boolean => SAMPLE_FOLDER.test(folder)

/** Any other word may be a package, a second command, or a flag that points the installer elsewhere. */
const PLAIN_FLAG =
  /^(-[a-z]+|--[a-z-]+|--(omit|include|loglevel|reporter|filter|group|extra|mode|registry|cache|store-dir)=[\w@:/.*-]+)$/

export const arePlainFlags = (text: string): boolean =>
  text.split(" ").every((flag) => flag === "" || PLAIN_FLAG.test(flag))
