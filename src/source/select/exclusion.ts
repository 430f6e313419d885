import { statSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { type FsError, type InvalidRequestError, refuse } from "../../domain/errors.ts"
import { type Glob, matcherOf } from "../../domain/glob.ts"
import { child, foldersOf, isWithin, parentOf, type RelPath, relativeTo, TOP } from "../../domain/path.ts"
import type { LocalPlace } from "../../domain/selection.ts"
import { literalPattern, messageOf } from "../../domain/text.ts"
import type { Terms } from "../../domain/voice.ts"
import type { PathRule } from "../../domain/why.ts"
import { ifPresent, keyOf, readTextIfPresent } from "../../fs/disk.ts"
import { onDisk } from "../../fs/service.ts"

export const IGNORE_FILE = ".boxsyncignore"

const MOST_GLOB_LENGTH = 4096
const MOST_FOLDERS_REMEMBERED = 200_000

/** Judges one path whose folders are not excluded. */
type Matcher = (path: RelPath, isFolder: boolean) => PathRule | undefined

/** `exclude` and `.boxsyncignore`. */
export class Exclusion {
  private readonly folders = new Map<RelPath, PathRule | undefined>()

  constructor(
    private readonly matchers: ReadonlyArray<Matcher>,
    /** The same for two exclusions with the same rules. */
    readonly key: string,
  ) {}

  /** The rule that excludes this path, or a folder that holds it. */
  ruleFor(path: RelPath, isFolder: boolean): PathRule | undefined {
    if (this.matchers.length === 0 || path === TOP) return undefined
    if (isFolder && this.folders.has(path)) return this.folders.get(path)
    let rule = this.ruleFor(parentOf(path), true)
    for (const matcher of this.matchers) rule ??= matcher(path, isFolder)
    if (this.folders.size > MOST_FOLDERS_REMEMBERED) this.folders.clear()
    if (isFolder) this.folders.set(path, rule)
    return rule
  }
}

/** `tops` are the spellings of the folder that an absolute pattern may start with. */
export const compileGlob = async (pattern: string, tops: ReadonlyArray<string> = []): Promise<Glob> => {
  const whole = pattern.replace(/(?<!\/)\/+$/, "")
  const top = tops.find((folder) => whole.startsWith(`${folder}/`))
  const names = whole.slice(top?.length).split("/")
  const glob = names.filter((name) => name !== "" && name !== ".").join("/")
  if (glob === "") throw new Error("it names nothing")
  if (names.includes("..")) throw new Error("it holds ..")
  if (glob.length > MOST_GLOB_LENGTH) throw new Error(`it is longer than ${MOST_GLOB_LENGTH} characters`)
  const regexes = [`^${literalPattern(glob)}$`]
  if (/[*?{\\]/.test(glob)) {
    const { default: micromatch } = await import("micromatch")
    // Brackets and parentheses stand for themselves, as in `app/[id]/(shop)`.
    const literal = glob.replace(/\\.|[()[\]|"]/gs, (text) => (text.length === 1 ? `\\${text}` : text))
    regexes.push(micromatch.makeRe(literal, { dot: true, nonegate: true, strictBrackets: true }).source)
  }
  return { regex: regexes.join("|"), isPath: names.length > 1 }
}

export const compileGlobs = (
  globs: ReadonlyArray<string>,
  tops: ReadonlyArray<string>,
  terms: Terms,
): Effect.Effect<Array<Glob>, InvalidRequestError> =>
  Effect.forEach(globs, (glob) =>
    Effect.catchAll(
      Effect.tryPromise(() => compileGlob(glob, tops)),
      ({ cause }) => {
        const cure = `Pass a name such as *.log, or a path counted from ${terms.field("localPath")} such as docs/**/*.png.`
        return refuse(
          "exclude",
          `${terms.set({ exclude: [glob.slice(0, 200)] })} is no glob: ${messageOf(cause)}. ${cure}`,
        )
      },
    ),
  )

const compileIgnoreFile = async (text: string, folder: RelPath): Promise<Matcher> => {
  const { default: ignore } = await import("ignore")
  const lines = text.split(/\r\n?|\n/)
  const rules = ignore({ ignorecase: false, allowRelativePaths: true })
  for (const [at, pattern] of lines.entries()) rules.add({ pattern, mark: String(at) })
  return (path, isFolder) => {
    if (path === folder || !isWithin(path, folder)) return undefined
    const { ignored, rule } = rules.test(relativeTo(folder, path) + (isFolder ? "/" : ""))
    const at = Number(rule?.mark)
    return ignored ? { file: child(folder, IGNORE_FILE), line: at + 1, pattern: lines[at] as string } : undefined
  }
}

const readIgnoreFile = (file: string): Effect.Effect<string | undefined, InvalidRequestError | FsError> =>
  Effect.gen(function* () {
    const stats = yield* onDisk(() => ifPresent(() => statSync(file)))
    if (stats?.isFile() === false) return yield* refuse("localPath", `${file} is not a file. Remove it.`)
    const text = stats && (yield* onDisk(() => readTextIfPresent(file)))
    return text?.includes("\0") ? yield* refuse("localPath", `${file} is not UTF-8 text. Save it as UTF-8.`) : text
  })

/** The folders whose own ignore file counts: the top, and those down to the one that the caller named. */
export const foldersWithRules = (within: RelPath = TOP): Array<RelPath> => [
  ...new Set([TOP, ...foldersOf(within), within]),
]

export const loadExclusion = (
  place: LocalPlace,
  globs: ReadonlyArray<string>,
  terms: Terms,
  within?: RelPath,
): Effect.Effect<Exclusion, InvalidRequestError | FsError> =>
  Effect.gen(function* () {
    const matchers = (yield* compileGlobs(globs, [place.folder, place.given], terms)).map((glob, at): Matcher => {
      const matches = matcherOf(glob)
      const pattern = globs[at] as string
      return (path) => (matches(path) ? { pattern } : undefined)
    })
    const folders = place.file === undefined ? foldersWithRules(within) : []
    const texts = yield* Effect.forEach(folders, (folder) => readIgnoreFile(join(place.folder, folder, IGNORE_FILE)))
    for (const [at, text] of texts.entries())
      if (text !== undefined)
        matchers.push(yield* Effect.promise(() => compileIgnoreFile(text, folders[at] as RelPath)))
    return new Exclusion(matchers, keyOf(place, globs, within, texts))
  })
