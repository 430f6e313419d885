// Starting npm takes longer than many a rerun. Where all it did was to start one script, a rerun starts that itself,
// in the same folder, with the same variables and as the same part.
import { readFileSync, writeFileSync } from "node:fs"
import { quietly } from "../../fs/disk.ts"
import type { Shortcut } from "../events.ts"
import { withPreloadAlone } from "../preload/variables.ts"
import type { Variables } from "../runner.ts"
import { idOf } from "./family.ts"
import type { Invocation } from "./invocation.ts"
import { packageAround, scriptOf, scriptsAfter } from "./packages.ts"
import type { Place } from "./place.ts"

/** All that a shell starts from, but for its working folder. */
export interface Start {
  readonly place: Place
  readonly invocation: Invocation
  readonly env: Variables
}

interface Script extends Omit<Start, "env"> {
  /** The folder of the command that found it, which its variables may name. */
  readonly probes: string
  readonly cwd: string
  readonly changes: Readonly<Record<string, string | null>>
}

/** What the typed shell leaves for the shells right below it. */
interface Typed {
  readonly line: string
  /** By name, so that the values which the script gets unchanged are not written to the disk. */
  readonly digests: Readonly<Record<string, string>>
}

/**
 * A program before it may serve the tests, as `xvfb-run` does. So may pnpm, which can install first. And after a
 * failure, `yarn workspaces` does not show that it had more to start.
 */
const PLAIN_CALL = /^(?:npm|yarn(?!.* workspaces ))(?: [\w@:./=,+-]+)+$/

const fileOfShell = (probes: string, pid: number | undefined): string => `${probes}/shell/typed-${pid}`

const digestsOf = (env: Variables): Typed["digests"] =>
  Object.fromEntries(Object.entries(env).map(([name, value]) => [name, idOf(value)]))

/** `npm it` does more than to run `test`, and does not name it. */
const isAllItDoes = ({ line }: Typed, { script = "", handsUp }: Place): boolean => {
  const owner = packageAround(process.cwd())
  const hasNeighbours = scriptOf(owner, `pre${script}`) !== undefined || scriptsAfter(owner, script).length > 0
  return handsUp && !hasNeighbours && line.split(" ").includes(script)
}

/** What this shell has to tell. Every shell of the command calls it as it starts. */
export const shortcutsAt = (probes: string, { place, invocation, env }: Start): Array<Shortcut> => {
  const { line } = invocation
  if (place.kind === "typed" && PLAIN_CALL.test(line))
    quietly(() => writeFileSync(fileOfShell(probes, process.pid), JSON.stringify({ line, digests: digestsOf(env) })))
  const typed: Typed | undefined = quietly(() =>
    JSON.parse(readFileSync(fileOfShell(probes, place.shellAbove), "utf8")),
  )
  if (typed === undefined) return []
  if (!isAllItDoes(typed, place)) return [{ shortcut: null }]
  const own: Variables = { ...env, NODE_OPTIONS: withPreloadAlone(probes, env.NODE_OPTIONS ?? "") }
  const digests = digestsOf(own)
  const changed = Object.keys({ ...typed.digests, ...digests }).filter((name) => typed.digests[name] !== digests[name])
  const changes = Object.fromEntries(changed.map((name) => [name, own[name] ?? null]))
  return [{ shortcut: { place, invocation, probes, cwd: process.cwd(), changes } satisfies Script }]
}

/** Gives the script's start in place of the typed line's, and goes to its folder. */
export const takeShortcut = (offer: string, probes: string, typed: Start): Start => {
  const scriptIn = (line: string): Script => JSON.parse(line).shortcut
  if (scriptIn(offer) === null) return typed
  const { place, invocation, cwd, changes } = scriptIn(offer.replaceAll(scriptIn(offer).probes, probes))
  process.chdir(cwd)
  const variables = Object.entries({ ...typed.env, ...changes }).filter(([, value]) => value !== null)
  return { place: { ...place, handsUp: false }, invocation, env: Object.fromEntries(variables) as Variables }
}
