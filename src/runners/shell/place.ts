// Where one shell stands among those of a command, and the ids that follow from that.
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { posix } from "node:path"
import type { PartEvent } from "../events.ts"
import type { Variables } from "../runner.ts"
import { PART_VARIABLE, type Settings } from "../settings.ts"
import { type Ancestor, type Family, idOf } from "./family.ts"
import { hasOldTurbo, hasOwnShell, packageAround } from "./packages.ts"
import { changesOnlyState, isMissedIfLeftOut, isOnlyAsked, type Part } from "./plan.ts"
import { programOf, runsScripts } from "./programs.ts"
import { START_FILE } from "./runner.ts"

export interface Place {
  /** `typed` is the command itself, `script` a package's, and `file` a shell script that either of them calls. */
  readonly kind: "typed" | "script" | "file"
  readonly parent: string | undefined
  /** The process id of the nearest shell. */
  readonly shellAbove?: number | undefined
  /** The script's name in its package. */
  readonly script: string | undefined
  readonly package: string | undefined
  /** Whether a failure by tests lets the rest of its line run. */
  readonly goesOn: boolean
  /** Whether the part above takes such a failure, so that this shell can exit with 0. */
  readonly handsUp: boolean
  readonly startedMs: number
}

const MOST_NAME_LENGTH = 500

/** Whatever else lies between two shells may act on a success. */
const onlyRunsScripts = ({ words }: Ancestor): boolean => runsScripts(programOf(words))

export const placeOf = (folder: string, family: Family, settings: Settings, env: Variables, isFile: boolean): Place => {
  const here = process.cwd()
  const owner = packageAround(here)
  const start = `${folder}/${START_FILE}`
  if (!existsSync(start)) {
    writeFileSync(start, JSON.stringify(owner?.folder ?? here))
    const outside = { parent: undefined, script: undefined, package: undefined }
    return { ...outside, kind: "typed", goesOn: false, handsUp: false, startedMs: statSync(start).mtimeMs }
  }
  const above = family.above()
  const script = isFile ? undefined : env.npm_lifecycle_event
  const isMember = owner !== undefined && owner.folder !== JSON.parse(readFileSync(start, "utf8"))
  const parent = env[PART_VARIABLE] ?? above?.running.part
  const isCollected = settings.goesOn && !isFile && above?.running.collects === true && above.running.part === parent
  return {
    kind: isFile ? "file" : "script",
    parent,
    shellAbove: above?.pid,
    script,
    package: isMember ? (owner.name ?? posix.relative(settings.tree, owner.folder)) : undefined,
    // What npx is given was typed, or stands in a script that goes on by itself.
    goesOn: settings.goesOn && script !== undefined && script !== "npx",
    handsUp: isCollected && above.between.every(onlyRunsScripts) && !hasOwnShell(here) && !hasOldTurbo(here),
    startedMs: 0,
  }
}

export type Found = Extract<PartEvent, { type: "partFound" }>

/** `call` tells this start of a script from the others below the same part. `clean` takes the tree's path out. */
export const foundParts = (
  place: Place,
  call: string,
  parts: ReadonlyArray<Part>,
  clean: (text: string) => string,
): Array<Found> => {
  const counts = new Map<string, number>()
  return parts.map((part) => {
    const text = clean(part.text)
    counts.set(text, (counts.get(text) ?? 0) + 1)
    return {
      type: "partFound",
      part: idOf(call, text, counts.get(text)),
      parent: place.parent,
      name: text.slice(0, MOST_NAME_LENGTH),
      package: place.package,
      isBuiltin: changesOnlyState(part) || undefined,
      isCondition: isOnlyAsked(part) || undefined,
      isOptional: !isMissedIfLeftOut(part) || undefined,
    }
  })
}
