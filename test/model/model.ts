// What a sync should do, said as plainly as can be. It shares no code with the product, and asks real git.
import { execFileSync } from "node:child_process"
import { createHash } from "node:crypto"
import * as fs from "node:fs"
import { basename, dirname, join } from "node:path"
import { read, scratch } from "../support/disk.ts"
import { kindAt } from "./changes.ts"

/** By path: the mode and git's id of the content. */
export type Files = Map<string, string>

const idOf = (text: string) =>
  createHash("sha1")
    .update(`blob ${Buffer.byteLength(text)}\0${text}`)
    .digest("hex")

export const filesIn = (folder: string, leftOut?: string): Files =>
  new Map(
    Object.entries(fs.existsSync(folder) ? read(folder, leftOut) : {}).map(([path, content]: [string, never]) => {
      const { link, text = content, mode = 0o644 } = typeof content === "string" ? { link: undefined } : content
      return [path, link === undefined ? `${mode.toString(8)} ${idOf(text)}` : `link ${idOf(link)}`]
    }),
  )

const listed = (cwd: string, args: string[], env = {}) =>
  execFileSync("git", args, { cwd, encoding: "utf8", env: { ...process.env, ...env } })
    .split("\0")
    .filter(Boolean)

export const isWithin = (path: string, folder: string) => `${path}/`.startsWith(`${folder}/`)

const isExcluded = (path: string, globs: string[] = []) =>
  globs.some((glob) => (glob.includes("/") ? isWithin(path, glob) : path.split("/").includes(glob)))

const isInstalled = (path: string) => path.split("/").includes("node_modules")

const only = (files: Files, test: (path: string) => boolean): Files =>
  new Map([...files].filter(([path]) => test(path)))

const worktree = (local: string, includeIgnored: boolean, named: string[]): Files => {
  const kept = new Set(listed(local, ["ls-files", "-z", "-co", "--exclude-standard"]))
  return only(
    filesIn(local, ".git"),
    (path) => includeIgnored || named.includes(path) || (kept.has(path) && !isInstalled(path)),
  )
}

const MODES = { 100644: "644", 100755: "755", 120000: "link" }

export const committed = (local: string, revision: string): Files =>
  new Map(
    listed(local, ["ls-tree", "-rz", revision]).map((line) => {
      const [mode, , id] = line.split(/\s/)
      return [line.slice(line.indexOf("\t") + 1), `${MODES[mode]} ${id}`]
    }),
  )

export const selectionOf = (local: string, { commit, alsoPaths, includeIgnored = false, exclude }): Files => {
  const isNamed = (path: string) => alsoPaths?.some((also) => isWithin(path, also))
  const onDisk = commit && !alsoPaths ? new Map() : worktree(local, includeIgnored, alsoPaths ?? [])
  const fromDisk = only(onDisk, (path) => isNamed(path) ?? true)
  // A commit's file gives way to a local folder that holds a named path, even if that path is excluded.
  const leadsToOne = (path: string) => alsoPaths?.some((also) => isWithin(also, path))
  const fromCommit = commit ? only(committed(local, commit), (path) => !isNamed(path) && !leadsToOne(path)) : []
  return only(new Map([...fromCommit, ...fromDisk]), (path) => !isExcluded(path, exclude))
}

/** Which of these box files are protected. Git judges them in a folder that has them and the local rules. */
export const protectedAmong = (local: string, paths: string[], { exclude }): Set<string> => {
  if (paths.length === 0) return new Set()
  const mirror = scratch()
  for (const path of paths) {
    fs.mkdirSync(dirname(join(mirror, path)), { recursive: true })
    fs.writeFileSync(join(mirror, path), "")
  }
  for (const path of filesIn(local, ".git").keys()) {
    const isRules = basename(path) === ".gitignore" && kindAt(local, path) === "file"
    if (isRules && kindAt(mirror, dirname(path)) === "folder" && kindAt(mirror, path) !== "folder")
      fs.copyFileSync(join(local, path), join(mirror, path))
  }
  const args = [`--git-dir=${local}/.git`, "--work-tree=.", "ls-files", "-zoi", "--exclude-standard"]
  const ignored = new Set(listed(mirror, args, { GIT_INDEX_FILE: `${mirror}.none` }))
  fs.rmSync(mirror, { recursive: true })
  return new Set(paths.filter((path) => ignored.has(path) || isInstalled(path) || isExcluded(path, exclude)))
}

/** What a sync of `selection` makes of a dest that holds `before`. `ours` is what syncs wrote there. */
export const foresee = (local: string, request, selection: Files, before: Files, ours: Files, isTidy: boolean) => {
  const selected = [...selection.keys()]
  const isReplaced = (path: string) => selected.some((own) => isWithin(own, path))
  const isInTheWay = (path: string) => selected.some((own) => isWithin(path, own))
  const isOurs = (path: string) => ours.get(path)?.split(" ")[1] === before.get(path)?.split(" ")[1]
  const isSought = (path: string) => request.commit || (request.alsoPaths?.some((also) => isWithin(path, also)) ?? true)

  const others = [...before.keys()].filter((path) => !isReplaced(path)).sort()
  const shielded = protectedAmong(local, others, request)
  const inTheWay = others.filter(isInTheWay)
  const stale = others.filter((path) => !isInTheWay(path) && !shielded.has(path) && isSought(path))
  const deleted = stale.filter((path) => request.prune || (isTidy && isOurs(path)))
  const staying = others.filter((path) => !isInTheWay(path) && !deleted.includes(path))
  return {
    isBlocked: inTheWay.some((path) => shielded.has(path) || !(request.prune || isOurs(path))),
    after: new Map([...staying.map((path) => [path, before.get(path)] as [string, string]), ...selection]),
    sent: selected.filter((path) => selection.get(path) !== before.get(path)).sort(),
    stale: stale.filter((path) => !deleted.includes(path)),
    pruned: deleted.length + (request.prune ? inTheWay.length : 0),
  }
}
