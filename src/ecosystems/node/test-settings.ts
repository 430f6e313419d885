// The parts of a package.json, or of Vite's settings, that decide which tests run.
import { nameOf, type RelPath } from "../../domain/path.ts"
import { parsed } from "../ecosystem.ts"
import { PACKAGE_FILE, parsePackage } from "./package.ts"

const RUNNERS_KEYS = ["jest", "mocha", "ava", "tap", "vitest"]
/** These make the code, so they stay with it. */
const MAKES_CODE = /^(?:pre|post)?(?:build|compile|bundle|generate|prepare|install|clean)/

/** The `test` script and those that `lines` name, with all that they name in turn. */
const testScriptsOf = (scripts: Readonly<Record<string, string>>, lines: ReadonlyArray<string>): Set<string> => {
  const namedIn = (line: string): Array<string> => {
    const words = line.split(/[\s"'&|;()]+|npm:/)
    const isNamed = (name: string): boolean =>
      words.some((word) => word === name || (/.\*$/.test(word) && name.startsWith(word.replace(/\*+$/, ""))))
    return Object.keys(scripts).filter((name) => isNamed(name) && !MAKES_CODE.test(name))
  }
  const found = new Set(namedIn(["test", ...lines].join(" ")))
  for (const name of found) for (const other of namedIn(`pre${name} post${name} ${scripts[name]}`)) found.add(other)
  return found
}

export const testSettingsBack = (
  path: RelPath,
  before: string,
  after: string,
  lines: ReadonlyArray<string>,
): string | undefined => {
  if (/^vite\.config\.\w+$/.test(nameOf(path))) return /\btest\s*:/.test(before + after) ? before : undefined
  if (nameOf(path) !== PACKAGE_FILE) return undefined
  const [old, now] = [before, after].map((text) => Object(parsed(JSON.parse, text.replace(/^\uFEFF/, ""))))
  const { scripts } = parsePackage(before.replace(/^\uFEFF/, ""))
  const changed = [...testScriptsOf(scripts, lines)].filter((name) => scripts[name] !== now.scripts?.[name])
  const keys = RUNNERS_KEYS.filter((key) => JSON.stringify(old[key]) !== JSON.stringify(now[key]))
  if (changed.length + keys.length === 0) return undefined
  const back = (names: ReadonlyArray<string>, from: Readonly<Record<string, unknown>>): object =>
    Object.fromEntries(names.map((name) => [name, from[name]]))
  return `${JSON.stringify({ ...now, ...back(keys, old), scripts: { ...now.scripts, ...back(changed, scripts) } }, undefined, 2)}\n`
}
