// The variables that lead Node to the probes: kept up on the way to a runner, and taken away from its tests.
import { withOriginals } from "../originals.ts"
import { INSIDE_TEST_VARIABLE, PART_VARIABLE, type Settings } from "../settings.ts"

const flagOf = (folder: string): string => `--require=${folder}/preload/main.cjs`

export const withPreload = (folder: string, options: string | undefined): string =>
  options ? `${options} ${flagOf(folder)}` : flagOf(folder)

/** Takes out the probes that the preload has added, which only this command may have. */
export const withPreloadAlone = (folder: string, options: string): string =>
  options
    .split(" ")
    .filter((word) => word === flagOf(folder) || !word.startsWith(`--require=${folder}/`))
    .join(" ")

/** The shim of `node` takes itself off PATH, and Yarn puts a `node` of its own in front. The shim goes on to that one. */
export const putShimFirst = (env: Record<string, string | undefined>, { attached, originals }: Settings): void => {
  const usual = originals.PATH?.split(":") ?? []
  const shim = attached.PATH?.split(":").find((place) => place.endsWith("/node") && !usual.includes(place))
  if (shim === undefined || env.PATH === undefined) return
  env.PATH = [shim, ...env.PATH.split(":").filter((place) => place !== shim)].join(":")
}

/** Turborepo drops the variables that it does not know. */
export const keepAttached = (settings: Settings): void => {
  for (const [name, value] of Object.entries(settings.attached)) process.env[name] ??= value
  putShimFirst(process.env, settings)
}

/** From now on, this process and those that it starts have the variables that they would have without probes. */
export const detach = (folder: string, settings: Settings): void => {
  const { env, execArgv } = process
  const flag = flagOf(folder)
  const options = env.NODE_OPTIONS?.replace(` ${flag}`, "").replace(flag, "")
  const restored = withOriginals({ ...env, [PART_VARIABLE]: undefined, NODE_OPTIONS: undefined }, settings)
  if (options) restored.NODE_OPTIONS = options
  restored[INSIDE_TEST_VARIABLE] = "1"
  for (const name of Object.keys(env)) if (!(name in restored)) delete env[name]
  Object.assign(env, restored)
  // `node --test` hands its options on as arguments.
  if (execArgv.includes(flag)) execArgv.splice(execArgv.indexOf(flag), 1)
}

/** What a runner tells the workers that report for it. */
export interface Invitation {
  /** The folder of the probe that they load. */
  readonly probe: string
  readonly run: string
  readonly runnerFolder: string
  readonly runnerPid: number
}

/** Other probes take the invitation for the plain mark of a test's process. */
export const invite = (folder: string, invitation: Invitation): void => {
  process.env[INSIDE_TEST_VARIABLE] = JSON.stringify(invitation)
  process.env.NODE_OPTIONS = withPreload(folder, process.env.NODE_OPTIONS)
}

export const ownInvitation = (): Invitation | undefined => {
  const mark = process.env[INSIDE_TEST_VARIABLE]
  const invitation: Invitation | undefined = mark?.startsWith("{") ? JSON.parse(mark) : undefined
  return invitation?.runnerPid === process.ppid ? invitation : undefined
}
