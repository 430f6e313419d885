// The operations that write a checkout's settings: its project file, and the user's own choices for it.
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import { faultOfName, LOCAL } from "../../box/resolve.ts"
import { Box } from "../../box/service.ts"
import type { Caller } from "../../domain/caller.ts"
import { type FsError, type InvalidRequestError, refuse } from "../../domain/errors.ts"
import { notesAmong, type Unworded } from "../../domain/notes.ts"
import { isWithin, type RelPath, TOP } from "../../domain/path.ts"
import { PROJECT_FILE, type StepDefinition } from "../../domain/project.ts"
import type { SelectError, Selection } from "../../domain/selection.ts"
import type {
  AllowResult,
  InitRequest,
  InitResult,
  ProjectRequest,
  UseBoxRequest,
  UseBoxResult,
} from "../../domain/setup.ts"
import { deriveInstalls } from "../../ecosystems/all.ts"
import type { Manifests } from "../../ecosystems/ecosystem.ts"
import { buildFolders, scriptCommand } from "../../ecosystems/node/scripts.ts"
import { usualTestCommand } from "../../ecosystems/test-command.ts"
import { Fs } from "../../fs/service.ts"
import { Git } from "../../git/service.ts"

type Settling<A, R = never> = Effect.Effect<A, InvalidRequestError | FsError, Fs | Caller | R>

const checkoutAt = (localPath: string): Settling<string> =>
  Effect.flatMap(
    Effect.flatMap(Fs, (fs) => fs.locate(localPath)),
    ({ given, folder, file }) =>
      file === undefined
        ? Effect.succeed(folder)
        : refuse("localPath", `${given} is a file. Pass the checkout's folder.`),
  )

/** A build's output is what the manifests name and the selection leaves out. */
const buildStep = (
  selection: Selection,
  manifests: Manifests,
): Effect.Effect<StepDefinition | undefined, SelectError> =>
  Effect.gen(function* () {
    const cmd = scriptCommand(manifests, TOP, "build")
    if (cmd === undefined) return undefined
    const selected = [...selection.fromDisk.keys()]
    const isFree = (folder: RelPath): boolean => !selected.some((path) => isWithin(path, folder))
    const named = buildFolders(manifests).filter(isFree)
    const out = yield* selection.protects(named.map((path) => ({ path, isFolder: true })))
    return out.size === 0 ? undefined : { cmd, out: [...out].sort() }
  })

/** Writes a project file from the checkout's manifests. It holds nothing that widens what is sent. */
const initProject = ({
  localPath,
}: ProjectRequest): Effect.Effect<Unworded<InitResult>, InvalidRequestError | SelectError, Git | Fs | Caller> =>
  Effect.gen(function* () {
    const fs = yield* Fs
    const selection = yield* (yield* Git).select({ localPath: yield* checkoutAt(localPath) })
    const { folder, project } = selection
    if (project.file !== undefined)
      return yield* refuse("localPath", `${project.file} exists. Edit it, or delete it to have a new one written.`)
    const paths = [...selection.fromDisk.keys()]
    const hasTests = (dir: RelPath, kind: RegExp): boolean =>
      paths.some((path) => isWithin(path, dir) && kind.test(path))
    const manifests = { ...fs.manifests(folder, paths), hasTests }
    const installs = deriveInstalls(manifests).map(({ dir, ...step }) => (dir === TOP ? step : { dir, ...step }))
    const cmd = usualTestCommand(manifests)
    const built = yield* buildStep(selection, manifests)
    const setup = built === undefined ? installs : [...installs, built]
    const file = yield* fs.createProject(folder, { cmd, setup: setup.length > 0 ? setup : undefined })
    const build = built === undefined ? scriptCommand(manifests, TOP, "build") : undefined
    const notes = notesAmong(
      cmd === undefined && { code: "no-test-command" },
      build !== undefined && { code: "build-left-out", cmd: build },
    )
    return { ok: true, file, cmd, steps: setup.map((step) => step.cmd), notes } as const
  })

export const init = ({ localPath, agent }: InitRequest): ReturnType<typeof initProject> =>
  agent === undefined
    ? initProject({ localPath })
    : Effect.gen(function* () {
        const { initAgent } = yield* Effect.promise(() => import("../agents/init.ts"))
        return yield* initAgent(yield* checkoutAt(localPath), agent)
      })

/** Stores the project file's present `include` and `git` in the user's config, in place of what was allowed before. */
export const allow = ({ localPath }: ProjectRequest): Settling<AllowResult> =>
  Effect.gen(function* () {
    const fs = yield* Fs
    const folder = yield* checkoutAt(localPath)
    const { unallowed = {}, ...project } = yield* fs.project(folder)
    if (project.file === undefined)
      return yield* refuse("localPath", `${folder} has no ${PROJECT_FILE}, so there is nothing to allow.`)
    const values = {
      include: [...(project.include ?? []), ...(unallowed.include ?? [])],
      git: unallowed.git ?? project.git ?? false,
    }
    return { ok: true, file: yield* fs.storePreferences(folder, values), ...values }
  })

/** Makes a box the default for calls about this checkout, or made from inside it. */
export const useBox = ({ name, localPath }: UseBoxRequest): Settling<Unworded<UseBoxResult>, Box> =>
  Effect.gen(function* () {
    if (name !== LOCAL && faultOfName(name) !== undefined)
      return yield* refuse("name", "Pass a box's name. To give an address one, run: boxsync box add NAME ADDRESS")
    const fs = yield* Fs
    const { id } = yield* (yield* Box).find(name)
    const folder = yield* checkoutAt(localPath ?? ".")
    const checkout = localPath === undefined ? fs.repositoryAround(folder) : folder
    const file = yield* fs.storePreferences(checkout, { box: id })
    const usual = (yield* Effect.orElseSucceed(Config.string("BOXSYNC_BOX"), () => "")).trim()
    return {
      ok: true,
      id,
      checkout,
      file,
      notes: notesAmong(usual !== "" && usual !== id && { code: "box-overridden" }),
    } as const
  })
