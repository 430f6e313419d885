import type { RelPath } from "../../domain/path.ts"
import type { Project, Service, Step, VariableMap } from "../../domain/project.ts"
import { deriveInstalls, installerOf } from "../../ecosystems/all.ts"
import type { Manifests } from "../../ecosystems/ecosystem.ts"
import { keyOf } from "../../fs/disk.ts"
import { outOf } from "../../source/project/steps.ts"

/** How to make any tree of one project ready for one call. */
export interface Setup {
  /** Each step has all of its variables. */
  readonly steps: ReadonlyArray<Step>
  /** Whether each tree gets the installs that its own manifests call for. */
  readonly isDerived: boolean
  /** With none at all, those that the tree has are left as they are. */
  readonly services?: Readonly<Record<string, Service>> | undefined
  /** The project's variables, for derived installs and services. */
  readonly env: VariableMap
  /** The names of the call's own variables, which win over those of a service. */
  readonly givenNames: ReadonlyArray<string>
  /** The lines that will run in the tree. A tool that one of them needs must be there. */
  readonly commands: ReadonlyArray<string>
  readonly shell: string | undefined
  /** For each step, and each service's start. */
  readonly timeoutSec?: number | undefined
  /** Somebody's work in an `out` may go without a copy, if it is too large to keep. */
  readonly force?: boolean | undefined
  /** Whether the step is itself what the caller asked to run. */
  readonly isOwnCommand?: boolean
}

export interface SetupChoice {
  readonly cmd?: string | undefined
  readonly setup?: boolean | undefined
  readonly env?: VariableMap | undefined
  readonly timeoutSec?: number | undefined
  readonly force?: boolean | undefined
}

/** A call's variable reaches a step only if the project declares that name, so that `--env DEBUG=1` costs no install. */
const overridden = (declared: VariableMap = {}, given: VariableMap = {}): VariableMap =>
  Object.fromEntries(
    Object.entries(declared).map(([name, value]) => [
      name,
      Object.hasOwn(given, name) ? (given[name] as string) : value,
    ]),
  )

export const setupOf = (project: Project, { cmd, setup, env, timeoutSec, force }: SetupChoice): Setup => ({
  steps: (setup === false ? [] : (project.steps ?? [])).map((step) => ({
    ...step,
    env: overridden({ ...project.env, ...step.env }, env),
  })),
  isDerived: setup === true && project.steps === undefined,
  services: setup === false ? undefined : (project.services ?? {}),
  env: overridden(project.env, env),
  givenNames: Object.keys(env ?? {}),
  commands: cmd === undefined ? [project.cmd ?? [], Object.values(project.checks ?? {})].flat() : [cmd],
  shell: project.shell,
  timeoutSec,
  force,
})

export const hasWork = ({ steps, isDerived, services = {} }: Setup): boolean =>
  steps.length > 0 || isDerived || Object.keys(services).length > 0

/** The same for two set-ups that do the same to a tree. */
export const digestOf = ({ timeoutSec: _timeoutSec, force: _force, commands: _commands, ...setup }: Setup): string =>
  keyOf(setup)

/** The paths that set-up makes in each tree, so that no tree should borrow another's. */
export const outputsOf = ({ steps, isDerived }: Setup, manifests: Manifests): ReadonlySet<RelPath> =>
  new Set([
    ...outOf(steps),
    ...(isDerived ? deriveInstalls(manifests) : steps).flatMap(
      ({ dir, cmd }) => installerOf(cmd)?.makes(manifests, dir) ?? [],
    ),
  ])
