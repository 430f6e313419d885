import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { dirname, join } from "node:path"
import type { Dice } from "../support/dice.ts"
import { type Content, write } from "../support/disk.ts"

// Few names, so that files, folders and links keep meeting at one path.
const NAMES = ["a", "a", "b", "b", "c d", "x.log", "out"]
const RULES = ["*.log", "out/", "out", "/b", "a/c d", "!x.log", "b/*", "!b/a", ""]

export const somePath = (dice: Dice) => {
  const names = Array.from({ length: 1 + dice.below(3) }, () => dice.pick(NAMES))
  return (dice.chance(0.06) ? ["node_modules", ...names] : names).join("/")
}

const kindOf = (path: string) => {
  try {
    const stats = fs.lstatSync(path)
    return stats.isDirectory() ? "folder" : stats.isFile() ? "file" : "link"
  } catch {
    return undefined
  }
}

const foldersTo = (path: string): string[] =>
  dirname(path) === "." ? [] : [...foldersTo(dirname(path)), dirname(path)]

/** What is at `path`, unless a link leads there. */
export const kindAt = (top: string, path: string) =>
  foldersTo(path).every((folder) => kindOf(join(top, folder)) === "folder") ? kindOf(join(top, path)) : undefined

const makeWayTo = (top: string, path: string) => {
  for (const folder of foldersTo(path))
    if (kindOf(join(top, folder)) !== "folder") fs.rmSync(join(top, folder), { force: true })
  fs.mkdirSync(dirname(join(top, path)), { recursive: true })
}

const remove = (top: string, path: string) => {
  if (kindAt(top, path)) fs.rmSync(join(top, path), { recursive: true })
}

const put = (top: string, path: string, content: Content) => {
  makeWayTo(top, path)
  if (kindAt(top, path) !== "file" || (typeof content === "object" && "link" in content)) remove(top, path)
  write(top, { [path]: content })
}

const isNested = (a: string, b: string) => `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`)

const move = (top: string, from: string, to: string) => {
  if (!kindAt(top, from) || isNested(from, to)) return
  makeWayTo(top, to)
  remove(top, to)
  fs.renameSync(join(top, from), join(top, to))
}

const swap = (top: string, one: string, other: string) => {
  if (!kindAt(top, one) || !kindAt(top, other) || isNested(one, other)) return
  for (const [from, to] of [
    [one, "spare"],
    [other, one],
    ["spare", other],
  ])
    move(top, from, to)
}

/** Something that can be done to a folder, and to a second one alike. */
export interface Change {
  readonly text: string
  readonly apply: (top: string) => unknown
}

const change = (work, ...args): Change => ({
  text: `${work.name} ${JSON.stringify(args)}`,
  apply: (top) => work(top, ...args),
})

const chmod = (top, path, mode) => kindAt(top, path) === "file" && fs.chmodSync(join(top, path), mode)
const append = (top, path, text) => kindAt(top, path) === "file" && fs.appendFileSync(join(top, path), text)
const hardLink = (top, from, to) => {
  if (kindAt(top, from) !== "file" || isNested(from, to)) return
  makeWayTo(top, to)
  remove(top, to)
  fs.linkSync(join(top, from), join(top, to))
}
// A command that makes no sense at this point changes nothing.
const git = (top, ...commands) => commands.map((args) => spawnSync("git", args, { cwd: top }))

/** `present` are paths that exist, and `outside` is a folder that links may point to. */
export const fileChange = (dice: Dice, present: string[], outside: string): Change => {
  const known = () => {
    const path = present.length > 0 && dice.chance(0.85) ? dice.pick(present) : somePath(dice)
    return dice.chance(0.25) ? dice.pick([...foldersTo(path), path]) : path
  }
  return dice.pick([
    () => change(put, somePath(dice), dice.unique()),
    () => change(put, somePath(dice), dice.pick(["", "same"])),
    () => change(put, known(), dice.unique()),
    () => change(append, known(), dice.unique()),
    () => change(put, known(), { link: dice.pick([outside, "a", "nowhere"]) }),
    () => change(remove, known()),
    () => change(move, known(), somePath(dice)),
    () => change(swap, known(), known()),
    () => change(chmod, known(), dice.pick([0o644, 0o755, 0o600])),
    () => (dice.chance(0.3) ? change(hardLink, known(), somePath(dice)) : change(append, known(), "+")),
  ])()
}

/** As a tool on the box makes one, beside what it builds. */
export const ownIgnoreFile = (dice: Dice): Change =>
  change(put, `${somePath(dice)}/.gitignore`, dice.pick(["*\n", "*.log\n", "/a\n"]))

/** A change to what decides the selection: ignore rules, the index or HEAD. */
export const gitChange = (dice: Dice): Change =>
  dice.pick([
    () => change(put, dice.pick([".gitignore", "a/.gitignore"]), `${dice.pick(RULES)}\n${dice.pick(RULES)}\n`),
    () => change(put, ".git/info/exclude", dice.pick(RULES)),
    () => change(git, ["add", "-A", "--", ".", ":!node_modules"], ["commit", "-qm", "step"]),
    () => change(git, ["add", "-f", "--", dice.pick(NAMES)]),
    () => change(git, ["checkout", "-qf", dice.pick(["HEAD~", "-", "HEAD"])]),
  ])()

export const commitAll = change(
  git,
  ["add", "-A", "--", ".", ":!node_modules"],
  ["commit", "-qm", "start", "--allow-empty"],
)
