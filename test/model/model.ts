// What a sync should do, said as plainly as can be. It shares no code with the product, and asks real git.
import { execFileSync, spawnSync } from "node:child_process"
import { createHash } from "node:crypto"
import * as fs from "node:fs"
import { basename, dirname, join } from "node:path"
import { read, scratch, write } from "../support/disk.ts"
import { kindAt } from "./changes.ts"

/** By path: the mode and git's id of the content. */
export type Files = Map<string, string>

export const idOf = (text: string) =>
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

/** For each of these files that an ignore file of the box's own protects: that ignore file. */
export const ignoredOnBox = (dest: string, paths: string[], ours: Files): Map<string, string> => {
  const isRules = (path: string) => basename(path) === ".gitignore" && !ours.has(path) && kindAt(dest, path) === "file"
  const [rules, asked] = [paths.filter(isRules), paths.filter((path) => !ours.has(path))]
  if (rules.length === 0) return new Map()
  const mirror = write(scratch(), Object.fromEntries(paths.filter((path) => !ours.has(path)).map((path) => [path, ""])))
  for (const path of rules) fs.copyFileSync(join(dest, path), join(mirror, path))
  execFileSync("git", ["init", "-q", "--template="], { cwd: mirror })
  const { stdout } = spawnSync("git", ["check-ignore", "-vz", "--stdin"], { cwd: mirror, input: asked.join("\0") })
  const hits = [...stdout.toString().matchAll(/([^\0]*)\0[^\0]*\0([^\0]*)\0([^\0]*)\0/g)]
  return new Map(hits.flatMap(([, file, pattern, path]) => (pattern.startsWith("!") ? [] : [[path, file]])))
}

export const contentOf = (entry?: string) => entry?.replace(/^\d+/, "file")

/** What a sync of `selection` makes of a dest that holds `before`. `ours` is what syncs wrote there. */
export const foresee = ({ local, dest }, request, selection: Files, before: Files, ours: Files, isTidy: boolean) => {
  const selected = [...selection.keys()]
  const isReplaced = (path: string) => selected.some((own) => isWithin(own, path))
  const isInTheWay = (path: string) => selected.some((own) => isWithin(path, own))
  const isOurs = (path: string) => contentOf(ours.get(path)) === contentOf(before.get(path))
  const isSought = (path: string) => request.commit || (request.alsoPaths?.some((also) => isWithin(path, also)) ?? true)

  const others = [...before.keys()].filter((path) => !isReplaced(path)).sort()
  const shielded = protectedAmong(local, others, request)
  const onBox = [...ignoredOnBox(dest, others, ours)].filter(([path]) => !shielded.has(path))
  for (const [path] of onBox) shielded.add(path)
  const isRuleInUse = (path: string) => onBox.some(([other, rules]) => rules === path && isSought(other))
  const inTheWay = others.filter(isInTheWay)
  const stale = others.filter(
    (path) => !isInTheWay(path) && !shielded.has(path) && !isRuleInUse(path) && isSought(path),
  )
  const isLost = (path: string) => !isOurs(path) && contentOf(before.get(path)) !== contentOf(selection.get(path))
  const deleted = stale.filter((path) => request.prune || (isTidy && isOurs(path)))
  const staying = others.filter((path) => !isInTheWay(path) && !deleted.includes(path))
  return {
    isBlocked: inTheWay.some((path) => shielded.has(path) || !(request.prune || isOurs(path))),
    after: new Map([...staying.map((path) => [path, before.get(path)] as [string, string]), ...selection]),
    sent: selected.filter((path) => selection.get(path) !== before.get(path)).sort(),
    overwritten: only(
      before,
      (path) => (isReplaced(path) || inTheWay.includes(path) || deleted.includes(path)) && isLost(path),
    ),
    replaced: [...only(before, (path) => isReplaced(path) && isLost(path)).keys()].sort(),
    stale: stale.filter((path) => !deleted.includes(path)),
    pruned: deleted.length + (request.prune ? inTheWay.length : 0),
  }
}

const bitOf = (entry?: string) => entry && /^7/.test(entry)

/** A file as a pull sees it: who may read it does not count. */
export const asPulled = (entry?: string) => entry && `${contentOf(entry)} ${bitOf(entry)}`

/**
 * What a pull of dest into its own checkout does. `ours` is the ancestor, and `sent` the last whole selection. It
 * leaves out executable bits, and gives the paths whose content comes, goes, or conflicts.
 */
export const foreseePull = ({ local, dest }, { changed, force }, ours: Files, sent: Set<string>, exclude) => {
  const [here, there] = [filesIn(local, ".git"), filesIn(dest)]
  const differs = (path: string, one: Files, other: Files) => contentOf(one.get(path)) !== contentOf(other.get(path))
  let paths = [...there.keys()]
  if (changed) {
    const all = [...new Set([...paths, ...ours.keys()])].filter(
      (path) => asPulled(ours.get(path)) !== asPulled(there.get(path)),
    )
    const unsent = all.filter((path) => !sent.has(path))
    // A file that is gone may share its path with a folder that is there, so each is judged alone.
    const shielded = new Set([
      ...protectedAmong(
        local,
        unsent.filter((path) => there.has(path)),
        { exclude },
      ),
      ...unsent.filter((path) => !there.has(path) && protectedAmong(local, [path], { exclude }).size > 0),
      ...[...ignoredOnBox(dest, paths, ours).keys()].filter((path) => !sent.has(path)),
    ])
    paths = all.filter((path) => !shielded.has(path))
  }
  const differing = paths.filter((path) => differs(path, here, there)).sort()
  const isKept = (path: string) => !force && !differs(path, there, ours) && (changed || here.has(path))
  const taken = differing.filter((path) => !isKept(path))
  const conflicts = changed && !force ? taken.filter((path) => differs(path, here, ours)) : []
  return { here, there, paths, taken, conflicts, kept: differing.filter(isKept) }
}
