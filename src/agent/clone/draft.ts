import { type Dirent, lstatSync, mkdirSync, readdirSync, type Stats, symlinkSync } from "node:fs"
import { nameOf, parentOf, type RelPath, under } from "../../domain/path.ts"
import { Slices } from "../../domain/slices.ts"
import type { CloneMethod } from "../../wire/clone-messages.ts"
import { type CloneStrategy, copyFile } from "./methods.ts"
import type { CloneItem, TreePair } from "./plan.ts"
import { repointLink, repointScript, repointVenvFile } from "./repoint.ts"
import { isCache, isState, isVenvPointer, PRISMA, VENV_MARK } from "./rules.ts"

/** A whole clone that is not in the baseline yet. */
export interface CloneDraft {
  readonly place: string
  /** Absent if the method had no file to work on. */
  readonly method: CloneMethod | undefined
  readonly hasPrisma: boolean
}

interface PendingEntry {
  readonly path: RelPath
  readonly kind: Dirent | Stats
  readonly folderName: string
  /** Whether it lies in a folder that must share no file with dest. */
  readonly isApart: boolean
  readonly isInVenv: boolean
}

/** Clones a item's path to the free path `place`. Sockets, FIFOs and devices are left out. */
export const makeDraft = async (
  trees: TreePair,
  item: CloneItem,
  method: CloneStrategy,
  place: string,
  pace: { readonly signal: AbortSignal; readonly beat: () => void },
): Promise<CloneDraft> => {
  const slices = new Slices(pace.signal, pace.beat)
  const source = under(trees.dest, item.path)
  const cloneFile = await method.open(source, `${place}.spare`, pace.signal)
  const cloneApart = method.name === "hardlink" ? copyFile : cloneFile
  let used: CloneMethod | undefined
  let hasPrisma = false
  const pending: Array<PendingEntry> = [
    {
      path: item.path,
      kind: lstatSync(source),
      folderName: nameOf(parentOf(item.path)),
      isApart: false,
      isInVenv: false,
    },
  ]
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    const { path, kind, folderName } = next
    const name = nameOf(path)
    const from = under(trees.dest, path)
    const to = place + path.slice(item.path.length)
    const isApart = next.isApart || name === PRISMA || item.copied.includes(path)
    if (kind.isFile()) {
      const clone = isApart || isState(folderName, name) ? cloneApart : cloneFile
      const unfinished = clone(from, to, pace.signal)
      if (unfinished) await unfinished
      if (folderName === ".bin") repointScript(trees, to)
      else if (next.isInVenv && isVenvPointer(folderName, name)) repointVenvFile(trees, to)
      used = clone === cloneFile ? method.name : (used ?? "copy")
    } else if (kind.isDirectory()) {
      mkdirSync(to, lstatSync(from).mode | 0o700)
      hasPrisma ||= name === PRISMA
      const entries = readdirSync(from, { withFileTypes: true })
      const isInVenv = next.isInVenv || entries.some((entry) => entry.name === VENV_MARK)
      for (const entry of entries)
        if (item.keepsCaches || !isCache(name, entry.name))
          pending.push({ path: `${path}/${entry.name}` as RelPath, kind: entry, folderName: name, isApart, isInVenv })
    } else if (kind.isSymbolicLink()) symlinkSync(repointLink(trees, path), to)
    if (slices.isOver()) await slices.pause()
  }
  // A timeout that fell due in the last slice must still stop this draft from landing.
  await slices.pause()
  return { place, method: used, hasPrisma }
}
