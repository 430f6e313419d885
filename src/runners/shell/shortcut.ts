// Starting npm takes longer than many a rerun. Where all it did was to start one script, a rerun starts that itself,
// in the same folder, with the same variables and as the same part.
import { readFileSync, writeFileSync } from "node:fs"
import { quietly } from "../../fs/disk.ts"
import type { Variables } from "../runner.ts"
import { idOf } from "./family.ts"
import type { Invocation } from "./invocation.ts"
import type { Surroundings } from "./open-part.ts"
import type { Place } from "./place.ts"
import type { Ended } from "./stops.ts"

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

/** A program before it may serve the tests, as `xvfb-run` does. So may pnpm, which can install first. */
const PLAIN_CALL = /^(?:npm|yarn)(?: [\w@:./=,+-]+)+$/

const TYPED_VARIABLES = "shell/typed-variables.json"
const SCRIPT = "shell/script.json"

/** No value that the command was given is written to the disk. */
const digestsOf = (env: Variables): Record<string, string> =>
  Object.fromEntries(Object.entries(env).map(([name, value]) => [name, idOf(value)]))

const read = <A>(file: string): A | undefined => quietly(() => JSON.parse(readFileSync(file, "utf8")))

const write = (file: string, value: unknown): void => quietly(() => writeFileSync(file, JSON.stringify(value)))

/** To be called by each shell of the command, as it starts. */
export const noteStart = (probes: string, { place, invocation, env }: Start): void => {
  if (place.kind === "typed" && PLAIN_CALL.test(invocation.line)) write(`${probes}/${TYPED_VARIABLES}`, digestsOf(env))
  const before = place.handsUp ? read<Record<string, string>>(`${probes}/${TYPED_VARIABLES}`) : undefined
  // Only the first shell below the typed one may be its only script.
  if (before === undefined || read(`${probes}/${SCRIPT}`) !== undefined) return
  const now = digestsOf(env)
  const changed = Object.keys({ ...before, ...now }).filter((name) => before[name] !== now[name])
  const changes = Object.fromEntries(changed.map((name) => [name, env[name] ?? null]))
  write(`${probes}/${SCRIPT}`, { place, invocation, probes, cwd: process.cwd(), changes } satisfies Script)
}

/** To be called by the typed shell, once its part has ended. */
export const offerShortcut = ({ emit }: Surroundings, probes: string, { id, part, seenCode, notes }: Ended): void => {
  const script = read<Script>(`${probes}/${SCRIPT}`)
  // After a failure, npm would have left out the scripts that follow. And `npm it` does more than it names.
  const isAllItDoes =
    seenCode === 0 &&
    notes.filter(({ type }) => type === "began").length === 1 &&
    script?.place.parent === id &&
    part.words.includes(script.place.script ?? "")
  if (isAllItDoes) emit({ shortcut: script })
}

/** Goes to the script's folder, and gives its start in place of the typed line's. */
export const takeShortcut = (offer: string, probes: string, env: Variables): Start => {
  const scriptIn = (line: string): Script => JSON.parse(line).shortcut
  const { place, invocation, cwd, changes } = scriptIn(offer.replaceAll(scriptIn(offer).probes, probes))
  process.chdir(cwd)
  const variables = Object.entries({ ...env, ...changes }).filter(([, value]) => value !== null)
  return { place: { ...place, handsUp: false }, invocation, env: Object.fromEntries(variables) as Variables }
}
