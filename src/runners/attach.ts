// Fills the folder of one observed command, and gives the variables that lead its runners there.
import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { RUNNERS } from "./all.ts"
import { COVER_FOLDER, SIGHTINGS_FILE } from "./cover/sightings.ts"
import { REACH_FOLDER } from "./reach/reading.ts"
import type { Variables } from "./runner.ts"
import { EVENTS_FILE, INSIDE_TEST_VARIABLE, PART_VARIABLE, SETTINGS_FILE, type Settings } from "./settings.ts"
import { placeShims } from "./shims.ts"

const place = (folder: string, path: string, text: string): void => {
  mkdirSync(dirname(join(folder, path)), { recursive: true })
  writeFileSync(join(folder, path), text, { mode: text.startsWith("#!") ? 0o700 : 0o600 })
}

/**
 * `probes` are the texts that the build makes of `*.probe.*`, by their paths below `folder`. `shimFolder` should outlive
 * the command, since build tools remember where they found a program. Commands can share it.
 */
export const attach = (
  folder: string,
  probes: Readonly<Record<string, string>>,
  settings: Omit<Settings, "originals" | "attached">,
  { [INSIDE_TEST_VARIABLE]: _inside, [PART_VARIABLE]: _part, ...env }: Variables,
  shimFolder: string = join(folder, "shims"),
): Variables => {
  const added: Record<string, string> = placeShims(shimFolder, folder, env)
  for (const variablesFor of new Set(RUNNERS.map((runner) => runner.attach)))
    Object.assign(added, variablesFor?.(folder, { ...env, ...added }))
  const originals = Object.fromEntries(Object.keys(added).map((name) => [name, env[name] ?? null]))
  const told: Settings = { ...settings, originals, attached: added }
  const files = { ...probes, [SETTINGS_FILE]: JSON.stringify(told), [EVENTS_FILE]: "", [SIGHTINGS_FILE]: "" }
  for (const runner of RUNNERS) Object.assign(files, runner.files?.(folder, settings))
  const unasked = [settings.cover ? [] : COVER_FOLDER, settings.reach ? [] : REACH_FOLDER].flat()
  for (const [path, text] of Object.entries(files))
    if (!unasked.some((start) => path.startsWith(start))) place(folder, path, text)
  return { ...env, ...added }
}

/** Call it once `folder` is emptied. Node would not start where its preload is missing. */
export const leaveStandIns = (folder: string): void => {
  for (const { standIns = {} } of RUNNERS)
    for (const [path, text] of Object.entries(standIns)) place(folder, path, text)
}
