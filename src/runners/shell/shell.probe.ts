// The observing shell. It runs a line in the real one, and reports the start, the exit code and the output of each part.
import { existsSync, writeSync } from "node:fs"
import { basename, dirname } from "node:path"
import type { RelPath } from "../../domain/path.ts"
import { eventWriter, readSettings } from "../emit.ts"
import { cleanerFor } from "../lines/normalise.ts"
import { putShimFirst } from "../preload/variables.ts"
import { EVENTS_FILE } from "../settings.ts"
import { Family } from "./family.ts"
import { Heard } from "./heard.ts"
import { invocationOf, invocationThrough, MOST_LINE_BYTES, scriptShellOf } from "./invocation.ts"
import { Observer } from "./observe.ts"
import { placeOf } from "./place.ts"
import { type Exit, leaveAs, runPlainly } from "./real-shell.ts"
import { START_FILE, THROUGH, WHICH } from "./runner.ts"
import { shortcutsAt, takeShortcut } from "./shortcut.ts"
import { forTurbo } from "./turbo.ts"

/** The stub gives each variable that it took away as `NAME=value`, or as `NAME` if it was not set. */
const restored = (taken: ReadonlyArray<string>): Record<string, string | undefined> => {
  const env = { ...process.env }
  for (const one of taken) {
    const [name = "", value] = one.split(/=(.*)/s)
    if (value === undefined) delete env[name]
    else env[name] = value
  }
  return env
}

const main = async (): Promise<Exit> => {
  const folder = dirname(dirname(process.argv[1] ?? ""))
  const divider = process.argv.indexOf("--", 2)
  const args = process.argv.slice(divider + 1)
  const settings = readSettings(folder)
  // Turborepo drops the variables that it does not know.
  const env = { ...settings.attached, ...restored(process.argv.slice(2, divider)) }
  putShimFirst(env, settings)
  const isFile = args[0] === THROUGH
  const shell = existsSync(`${folder}/${START_FILE}`) ? scriptShellOf(settings, env) : settings.shell
  if (args[0] === WHICH) {
    writeSync(1, shell)
    return { code: 0, signal: null }
  }
  const invocation = isFile ? invocationThrough(args.slice(1)) : invocationOf(shell, args)
  if (invocation === undefined || (isFile && Buffer.byteLength(invocation.line) > MOST_LINE_BYTES))
    return runPlainly(isFile ? args.slice(1) : [shell, ...args], env)

  const family = new Family(`${folder}/shell`)
  const clean = cleanerFor(dirname(settings.tree), [basename(settings.tree) as RelPath])
  const around = { settings, family, clean, heard: new Heard(`${folder}/${EVENTS_FILE}`), emit: eventWriter(folder) }
  const asked = { place: placeOf(folder, family, settings, env, isFile), invocation, env }
  const { shortcut } = settings
  const start = shortcut !== undefined && asked.place.kind === "typed" ? takeShortcut(shortcut, folder, asked) : asked
  if (settings.findsShortcut) around.emit(...shortcutsAt(folder, start))
  const variables = /\bturbo\b/.test(start.invocation.line) ? forTurbo(folder, start.env) : start.env
  const exit = await new Observer(around, start.place, start.invocation).run(folder, variables)
  family.leave()
  return exit
}

main().then(leaveAs)
