// Set-up for the trees that one sync has filled.
import * as Effect from "effect/Effect"
import type { BoxFault } from "../../box/endpoint.ts"
import { Box } from "../../box/service.ts"
import { Caller, emit } from "../../domain/caller.ts"
import { type InvalidRequestError, refuse } from "../../domain/errors.ts"
import type { TreeName } from "../../domain/events.ts"
import { notesAmong, type Unworded } from "../../domain/notes.ts"
import { baselineOf, type RelPath, TOP } from "../../domain/path.ts"
import { PROJECT_FILE, type VariableMap } from "../../domain/project.ts"
import type { SetupResult } from "../../domain/setup.ts"
import { faultOfShards, type Shard, withShard } from "../../domain/shard.ts"
import type { SyncRequest } from "../../domain/sync-request.ts"
import { isManifest } from "../../ecosystems/all.ts"
import { Fs } from "../../fs/service.ts"
import type { SyncOptions } from "../sync/sync.ts"
import type { SyncedTree } from "../sync/task.ts"
import { type PreparedTree, prepare, wrongToolsWarning } from "./prepare.ts"
import { hasWork, outputsOf, type SetupChoice, setupOf } from "./setup.ts"

export interface PreparedTrees {
  /** Nothing if there was no set-up to do. If it is not ok, no command should run. */
  readonly result?: Unworded<SetupResult>
  /** What the services add to the command's variables, in dest and in the baseline. */
  readonly env?: VariableMap
  readonly baselineEnv?: VariableMap | undefined
  readonly warning?: string | undefined
  readonly hasRun: boolean
}

/** For a sync that set-up will follow. */
export const leftToSetup =
  (choice: SetupChoice): SyncOptions["findMadeLater"] =>
  ({ selection: { project, folder }, tree }) =>
    Effect.map(Fs, (fs) => outputsOf(setupOf(project, choice), fs.manifests(folder, tree.pathsNamed(isManifest))))

const ifAny = <A>(items: ReadonlyArray<A> | undefined): ReadonlyArray<A> | undefined =>
  items?.length ? items : undefined

const versionsOf = (tree?: PreparedTree): string => String(tree?.tools.map(({ name, version }) => `${name} ${version}`))

export const setupResult = ({
  mine,
  baseline,
}: { readonly [Tree in TreeName]?: PreparedTree | undefined }): Unworded<SetupResult> => ({
  ok: mine?.ok !== false && baseline?.ok !== false,
  tools: ifAny(mine?.tools),
  baselineTools: versionsOf(baseline) === versionsOf(mine) ? undefined : ifAny(baseline?.tools),
  setup: ifAny(mine?.setup),
  services: ifAny(mine?.services),
  baselineSetup: ifAny(baseline?.setup),
  baselineServices: ifAny(baseline?.services),
  notes: notesAmong(
    ...(mine?.notes ?? []),
    ...(baseline?.notes.filter(({ code }) => code === "overwritten" || code === "tool-missing") ?? []),
    baseline?.ok === false && { code: "baseline-not-ready" },
  ),
})

/** Whether something ran in a tree, and may have changed any file there. */
export const hasRunIn = ({ lastRun, services }: PreparedTree): boolean => lastRun !== undefined || services.length > 0

/** Dest goes first, so that a baseline with the same inputs gets a clone. */
export const prepareTrees = (
  request: Pick<SyncRequest, "id" | "baseline"> & SetupChoice,
  { opened, snapshot: { selection } }: SyncedTree,
): Effect.Effect<PreparedTrees, BoxFault, Box | Fs | Caller> =>
  Effect.gen(function* () {
    const setup = setupOf(selection.project, request)
    if (!hasWork(setup) || selection.mode === "file") return { hasRun: false }
    const boxes = yield* Box
    const box = yield* boxes.resolve(request.id)
    const endpoint = yield* boxes.connect(box)
    const inTree = (
      tree: TreeName,
      folder: RelPath,
      isJustSynced: boolean,
    ): Effect.Effect<PreparedTree, BoxFault, Fs | Caller> =>
      prepare({ box, endpoint, folder, tree, isJustSynced }, setup)
    const mine = yield* inTree("mine", opened.folder, selection.staleScope.includes(TOP))
    const isCompared = mine.ok && request.baseline !== undefined
    const baseline = isCompared ? yield* inTree("baseline", baselineOf(opened.folder), true) : undefined
    const result = { ...setupResult({ mine, baseline }), ...(setup.isDerived && { setup: mine.setup }) }
    yield* emit({ type: "prepared", result })
    // The baseline's variables are laid over dest's, whose PATH leads to dest's own tools and installs.
    const path = "PATH" in mine.env && { PATH: setup.env.PATH ?? baseline?.searchPath ?? "" }
    return {
      result,
      warning: wrongToolsWarning(mine.tools),
      env: mine.env,
      baselineEnv: baseline && { ...path, ...baseline.env },
      hasRun: hasRunIn(mine),
    }
  }).pipe(Effect.scoped)

/** The request's command, else the project's. It is asked before the sync, so that nothing is sent for want of one. */
export const commandFor = (request: {
  readonly localPath: string
  readonly cmd?: string | undefined
}): Effect.Effect<string, InvalidRequestError, Fs | Caller> =>
  Effect.gen(function* () {
    if (request.cmd !== undefined) return request.cmd
    const fs = yield* Fs
    const how = (yield* Caller).voice === "cli" ? "End the line with -- CMD" : "Pass cmd"
    // In `boxsync run npm test`, the command has been taken for the paths.
    const { folder, file } = yield* Effect.catchAll(fs.locate(request.localPath), ({ message }) =>
      refuse("cmd", `${message} No command was given either. ${how}.`),
    )
    const { cmd } =
      file === undefined
        ? yield* Effect.catchTag(fs.project(folder), "FsError", ({ message }) => refuse("localPath", message))
        : { cmd: undefined }
    return cmd ?? (yield* refuse("cmd", `${how}, or name one in ${PROJECT_FILE}, which boxsync init writes.`))
  })

export const commandOfShard = (cmd: string, shard: Shard): Effect.Effect<string, InvalidRequestError> => {
  const fault = faultOfShards(cmd, shard)
  return fault === undefined ? Effect.succeed(withShard(cmd, shard)) : refuse("cmd", fault)
}
