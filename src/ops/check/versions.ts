// The versions of a project that a check runs: files, the settings that they hold, and the commands that test them.
import * as Effect from "effect/Effect"
import { Caller, callerTerms } from "../../domain/caller.ts"
import { sameEntry } from "../../domain/entry.ts"
import { type FsError, type InvalidRequestError, refuse } from "../../domain/errors.ts"
import { isWithin, nameOf, type RelPath, shown, TOP, under } from "../../domain/path.ts"
import { PROJECT_FILE, type Project } from "../../domain/project.ts"
import type { SelectError } from "../../domain/selection.ts"
import type { Snapshot } from "../../domain/snapshot.ts"
import { someOf } from "../../domain/text.ts"
import { isManifest, testSettingsBack } from "../../ecosystems/all.ts"
import type { Manifests } from "../../ecosystems/ecosystem.ts"
import { projectsOf, projectsTouched, type RepositoryProject } from "../../ecosystems/projects.ts"
import { testCommandIn } from "../../ecosystems/test-command.ts"
import { Fs } from "../../fs/service.ts"
import { type TestSide, testSideOf } from "../../verdict/change/test-side.ts"
import type { TestCommand } from "../trial/trial.ts"
import type { Change } from "./change.ts"
import type { CheckPlan } from "./plan.ts"

/** What a trial is made of. */
export interface Version {
  readonly snapshot: Snapshot
  readonly project: Project
  readonly manifests: Manifests
  readonly commands: ReadonlyArray<TestCommand>
}

type Files = Omit<Version, "commands">

const PROJECT_PATH = PROJECT_FILE as RelPath

export const ownFiles = (snapshot: Snapshot): Effect.Effect<Files, never, Fs> =>
  Effect.map(Fs, (fs) => {
    const { folder, project } = snapshot.selection
    return { snapshot, project, manifests: fs.manifests(folder, snapshot.tree.pathsNamed(isManifest)) }
  })

/** Another snapshot of the same repository, with its own settings. Without a project file, it is set up as the user's is. */
export const otherFiles = (own: Files, snapshot: Snapshot): Effect.Effect<Files, SelectError, Fs | Caller> =>
  Effect.gen(function* () {
    const fs = yield* Fs
    const differs = (path: RelPath): boolean => !sameEntry(snapshot.tree.get(path), own.snapshot.tree.get(path))
    const paths = snapshot.tree.pathsNamed(isManifest)
    const texts = yield* fs.contents(
      snapshot,
      [...paths, PROJECT_PATH].filter((path) => snapshot.tree.has(path) && differs(path)),
    )
    const read = (path: RelPath): string | undefined =>
      differs(path) ? texts.get(path)?.toString() : own.manifests.read(path)
    const text = texts.get(PROJECT_PATH)
    const withoutCommands = { ...own.project, cmd: undefined, checks: undefined }
    const project = !differs(PROJECT_PATH)
      ? own.project
      : text === undefined
        ? withoutCommands
        : yield* Effect.orElseSucceed(fs.projectFrom(text), () => withoutCommands)
    return { snapshot, project, manifests: { paths: new Set(paths), read } }
  })

const namedChecks = (checks: Project["checks"] = {}, folder: RelPath): Array<TestCommand> =>
  Object.entries(checks).map(([name, cmd]) => ({ name, cmd, folder, isCheck: true }))

/** The usual command for the folder that was asked about, and those of the other projects that the change touches. */
const usualCommands = (
  within: RelPath,
  { manifests, snapshot }: Files,
  changed: ReadonlyArray<RelPath>,
): Array<TestCommand> => {
  const projects = projectsOf(manifests, snapshot.tree).filter(({ testCommand }) => testCommand !== undefined)
  const cmd = testCommandIn(within, manifests, snapshot.tree)
  const around = projects.filter(({ dir }) => isWithin(within, dir))
  const nearest = cmd === undefined ? undefined : around.find(({ dir }) => dir === around.at(-1)?.dir)
  const touched = projectsTouched(projectsOf(manifests, snapshot.tree), changed)
  const isTouched = ({ dir, ecosystem }: RepositoryProject): boolean =>
    touched.some((one) => one.dir === dir && one.ecosystem === ecosystem)
  const chosen =
    cmd === undefined && !projects.some(isTouched)
      ? projects.filter(({ dir }) => isWithin(dir, within))
      : projects.filter(isTouched)
  const others = chosen
    .filter(({ dir, testCommand }) => !(dir === nearest?.dir && testCommand === nearest.testCommand))
    .filter(({ dir, testCommand }) => !(dir === within && testCommand === cmd))
    .map(({ dir, testCommand = "" }) => ({
      cmd: testCommand,
      folder: dir,
      name: `${shown(dir)}: ${testCommand}`,
      package: dir,
    }))
  return [...(cmd === undefined ? [] : [{ cmd, folder: within }]), ...others]
}

/** The request's command, else the project file's, else the usual ones. `inner` is the project file of the folder itself. */
const commandsIn = (
  { cmd, within, only }: CheckPlan,
  files: Files,
  inner: Project,
  changed: ReadonlyArray<RelPath>,
): Array<TestCommand> => {
  const { project, manifests, snapshot } = files
  if (cmd !== undefined) return [{ cmd, folder: within }]
  if (inner.cmd !== undefined && inner.checks === undefined) return [{ cmd: inner.cmd, folder: within }]
  const checks = inner.checks ? namedChecks(inner.checks, within) : namedChecks(project.checks, TOP)
  if (checks.length > 0) return checks.filter(({ name = "" }) => !only?.length || only.includes(name))
  if (project.cmd === undefined) return usualCommands(within, files, changed)
  return [{ cmd: testCommandIn(within, manifests, snapshot.tree, project.cmd) as string, folder: within }]
}

const innerProject = (
  within: RelPath,
  { snapshot }: Files,
): Effect.Effect<Project, InvalidRequestError | FsError, Fs | Caller> =>
  Effect.gen(function* () {
    if (within === TOP) return {}
    const { folder } = snapshot.selection
    const here = under(folder, within)
    if (!snapshot.tree.holdsFolder(within))
      return yield* refuse(
        "localPath",
        `Nothing in ${here} is part of the repository ${folder}. Use run for that folder.`,
      )
    const inner = yield* (yield* Fs).project(here)
    if ([inner.steps, inner.services, inner.env, inner.shell, inner.keep].every((setting) => setting === undefined))
      return inner
    return yield* refuse(
      "localPath",
      `A check sets up the whole repository, so of ${inner.file} it can use only "cmd" and "checks". Move the rest to ${folder}/${PROJECT_FILE}, or use run.`,
    )
  })

/** The user's version. It is refused if nothing tells how to test it. */
export const ownVersion = (
  plan: CheckPlan,
  snapshot: Snapshot,
  changed: ReadonlyArray<RelPath>,
): Effect.Effect<Version, InvalidRequestError | FsError, Fs | Caller> =>
  Effect.gen(function* () {
    const files = yield* ownFiles(snapshot)
    const inner = yield* innerProject(plan.within, files)
    const names = plan.cmd === undefined ? Object.keys(inner.checks ?? files.project.checks ?? {}) : []
    const unknown = plan.only?.find((name) => !names.includes(name))
    const known =
      names.length > 0
        ? `It has ${someOf(names, 20)}.`
        : `Name them under "checks" in ${PROJECT_FILE}, and pass no command.`
    if (unknown !== undefined)
      return yield* refuse(
        "only",
        `${(yield* callerTerms).field("only")} names a check that the project lacks: ${unknown}. ${known}`,
      )
    const commands = commandsIn(plan, files, inner, changed)
    if (commands.length > 0) return { ...files, commands }
    const how =
      (yield* Caller).voice === "cli" ? "Put the command after --, as in: boxsync check -- make test" : "Pass cmd"
    const here = under(snapshot.selection.folder, plan.within)
    return yield* refuse("cmd", `Nothing tells how ${here} is tested. ${how}. Or set "cmd" in ${PROJECT_FILE}.`)
  })

/** The projects that the change touches, and for which no test command is known. */
export const untestedProjects = ({ cmd }: CheckPlan, own: Version, { files }: Change): Array<RepositoryProject> =>
  cmd !== undefined || own.project.cmd !== undefined || own.project.checks !== undefined
    ? []
    : projectsTouched(
        projectsOf(own.manifests, own.snapshot.tree),
        files.map(({ path }) => path),
      ).filter(({ testCommand }) => testCommand === undefined)

const runnableIn = ({ tree }: Snapshot, commands: Version["commands"]): Array<TestCommand> =>
  commands.filter(({ folder }) => folder === TOP || tree.holdsFolder(folder))

/** Those of the user's commands that have a folder to run in, on other files. */
export const withOwnCommands = (own: Version, files: Files): Version => ({
  ...files,
  commands: runnableIn(files.snapshot, own.commands),
})

/** The versions that have something of the base. */
export interface BaseVersions {
  readonly baseline: Version
  /** The base's tests and commands, on the user's code and on its own. */
  readonly oldTests: Version
  readonly oldBaseline: Version
  readonly testSide: TestSide | undefined
}

/** The changed files that the base's commands start the tests with: a Makefile, or a script that they or a package name. */
const testScriptsAmong = ({ files }: Change, manifests: Manifests, lines: ReadonlyArray<string>): Set<RelPath> => {
  const typed = lines.join("\n")
  const isNamedByPackage = (name: string): boolean =>
    [...manifests.paths].some((path) => manifests.read(path)?.includes(name))
  const isScript = (path: RelPath): boolean => {
    const name = nameOf(path)
    if (name === "Makefile") return /\bmake\b/.test(typed)
    if (/\.(?:ba)?sh$/.test(name) && typed.includes(name)) return true
    return (
      /test/i.test(name) &&
      /(?:^|\/)(?:scripts?|bin|tools)\/|\.(?:ba)?sh$|^run/.test(path) &&
      (typed.includes(name) || isNamedByPackage(name))
    )
  }
  return new Set(files.filter(({ path, kind }) => kind !== "added" && isScript(path)).map(({ path }) => path))
}

export const baseVersions = (
  plan: CheckPlan,
  own: Version,
  change: Change,
): Effect.Effect<BaseVersions, InvalidRequestError | SelectError, Fs | Caller> =>
  Effect.gen(function* () {
    const fs = yield* Fs
    const base = yield* otherFiles(own, change.base)
    const innerFile = change.files.find(({ path }) => path === `${plan.within}/${PROJECT_FILE}`)
    const inner =
      innerFile === undefined
        ? yield* innerProject(plan.within, own)
        : yield* Effect.orElseSucceed(fs.projectFrom(innerFile.before ?? Buffer.from("{}")), (): Project => ({}))
    const found = commandsIn(
      plan,
      base,
      inner,
      change.files.map(({ path }) => path),
    )
    const commands = runnableIn(base.snapshot, runnableIn(own.snapshot, found.length > 0 ? found : own.commands))
    const lines = commands.map(({ cmd }) => cmd)

    const texts = new Map(
      change.files.flatMap(({ path, before, after }) => {
        const text = before && after && testSettingsBack(path, before.toString(), after.toString(), lines)
        return text === undefined ? [] : [[path, Buffer.from(text)] as const]
      }),
    )
    const scripts = testScriptsAmong(change, base.manifests, lines)
    const isKept = (old: TestCommand): boolean =>
      own.commands.some(({ cmd, folder }) => cmd === old.cmd && folder === old.folder)
    const isEnvChanged = JSON.stringify(base.project.env) !== JSON.stringify(own.project.env)
    const isSource = (path: string): boolean => [own, base].some(({ snapshot }) => snapshot.tree.has(path as RelPath))
    const isCommandChanged = texts.size > 0 || isEnvChanged || !commands.every(isKept)
    const testSide = testSideOf(change.hunks, scripts, isCommandChanged, isSource)
    const taken = new Set(testSide?.hunks)
    const snapshot = change.mix(
      change.hunks.filter((hunk) => !taken.has(hunk)),
      texts,
    )
    return {
      baseline: withOwnCommands(own, base),
      oldTests: { ...own, snapshot, project: { ...own.project, env: base.project.env }, commands },
      oldBaseline: { ...base, commands },
      testSide: commands.length > 0 ? testSide : undefined,
    }
  })
