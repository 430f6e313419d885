// Reads and writes a checkout's project file. It runs nothing, and reads nothing outside the checkout but the user's config.
import { isUtf8 } from "node:buffer"
import { readFileSync, realpathSync, statSync, writeFileSync } from "node:fs"
import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import { Caller } from "../../domain/caller.ts"
import { type FsError, InvalidRequestError } from "../../domain/errors.ts"
import type { Glob } from "../../domain/glob.ts"
import { parseRelPath, type RelPath, under } from "../../domain/path.ts"
import { PROJECT_FILE, type Project, type ProjectFile, type Widening } from "../../domain/project.ts"
import { messageOf } from "../../domain/text.ts"
import { isManifest } from "../../ecosystems/all.ts"
import type { Manifests } from "../../ecosystems/ecosystem.ts"
import { lstatIfPresent, quietly, readTextIfPresent } from "../../fs/disk.ts"
import { findHome } from "../../fs/home.ts"
import { changePreferences, type Preferences, preferencesFile, readPreferences } from "../../fs/preferences.ts"
import { onDisk } from "../../fs/service.ts"
import { compileGlob } from "../select/exclusion.ts"
import { compileServices, compileSteps, SettingFault } from "./steps.ts"

const MOST_KB = 256

const textOf = (folder: string, file: string): string => {
  const real = realpathSync.native(file)
  if (parseRelPath(relative(folder, real)) === undefined)
    throw new Error("it is a link that leads out of the checkout.")
  const stats = statSync(real)
  if (!stats.isFile()) throw new Error("it is not a file.")
  if (stats.size > MOST_KB * 1024) throw new Error(`it is larger than ${MOST_KB} KB.`)
  const bytes = readFileSync(real)
  if (bytes.includes(0) || !isUtf8(bytes)) throw new Error("it is not UTF-8 text. Save it as UTF-8.")
  return new TextDecoder().decode(bytes)
}

const compileGlobs = (key: string, globs: ReadonlyArray<string> = []): Promise<Array<Glob>> =>
  Promise.all(
    globs.map((text, index) =>
      (text.startsWith("~/") ? Promise.reject(new Error("it leads outside")) : compileGlob(text)).catch((cause) => {
        throw new SettingFault([key, index], `must be a glob of files inside the checkout, but ${messageOf(cause)}`)
      }),
    ),
  )

/** Splits what a file asks for by whether the user has stored that value. All history holds some of it. */
const sortByConsent = (
  { include = [], git }: Widening,
  allowed: Preferences,
): Pick<Project, "include" | "git" | "unallowed"> => {
  const isAllowed = (glob: string): boolean => allowed.include?.includes(glob) ?? false
  const others = include.filter((glob) => !isAllowed(glob))
  const isGitAllowed = !git || git === allowed.git || allowed.git === "full"
  return {
    include: include.filter(isAllowed),
    git: isGitAllowed ? git : undefined,
    unallowed:
      others.length > 0 || !isGitAllowed
        ? { include: others.length > 0 ? others : undefined, git: isGitAllowed ? undefined : git }
        : undefined,
  }
}

const refusal = (message: string): InvalidRequestError => new InvalidRequestError({ field: "localPath", message })

const parsed = (
  file: string,
  read: () => string,
  allowed: Preferences,
): Effect.Effect<Project, InvalidRequestError> => {
  const settle = async ({
    $schema: _,
    setup,
    include,
    git,
    keep,
    services,
    ...plain
  }: ProjectFile): Promise<Project> => {
    await compileGlobs("include", include)
    const steps = setup && (await compileSteps(setup))
    const kept = keep && (await compileGlobs("keep", keep))
    const compiled = { steps, keep: kept, services: services && (await compileServices(services)) }
    return { ...plain, ...compiled, ...sortByConsent({ include, git }, allowed) }
  }
  return Effect.tryPromise({
    try: async () => (await import("./parse.ts")).parseProject(read(), settle),
    catch: (cause) => refusal(`${file} cannot be used: ${messageOf(cause)}`),
  })
}

/** The files that `readProject` goes by. */
export const projectFiles = (folder: string): Effect.Effect<Array<string>, never, Caller> =>
  Effect.map(Caller, ({ env }) => [join(folder, PROJECT_FILE), preferencesFile(findHome(env), folder)])

/** `folder` is real and absolute. */
export const readProject = (folder: string): Effect.Effect<Project, InvalidRequestError | FsError, Caller> =>
  Effect.gen(function* () {
    const file = join(folder, PROJECT_FILE)
    if ((yield* onDisk(() => lstatIfPresent(file))) === undefined) return {}
    const { env: callerEnv } = yield* Caller
    const allowed = yield* Effect.try({
      try: () => readPreferences(findHome(callerEnv), folder),
      catch: (cause) => refusal(messageOf(cause)),
    })
    return { file, ...(yield* parsed(file, () => textOf(folder, file), allowed)) }
  })

export const projectFrom = (bytes: Buffer): Effect.Effect<Project, InvalidRequestError> =>
  parsed(PROJECT_FILE, () => new TextDecoder().decode(bytes), {})

/** The manifests among these files, each read when it is asked for. */
export const manifestsOf = (folder: string, files: Iterable<RelPath>): Manifests => {
  const isThere = (path: RelPath): boolean => lstatIfPresent(under(folder, path)) !== undefined
  const paths = new Set([...files].filter((path) => isManifest(path) && isThere(path)))
  return {
    paths,
    read: (path) => (paths.has(path) ? quietly(() => readTextIfPresent(under(folder, path))) : undefined),
  }
}

/** It never replaces a file. Gives the new one. */
export const createProject = (folder: string, settings: ProjectFile): Effect.Effect<string, FsError> =>
  onDisk(() => {
    const file = join(folder, PROJECT_FILE)
    writeFileSync(file, `${JSON.stringify(settings, undefined, 2)}\n`, { flag: "wx" })
    return file
  })

export const storePreferences = (folder: string, changes: Preferences): Effect.Effect<string, FsError, Caller> =>
  Effect.flatMap(Caller, ({ env }) => onDisk(() => changePreferences(findHome(env), folder, changes)))
