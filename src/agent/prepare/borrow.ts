// The step that gives a tree what was installed or put in dest by hand. It is recorded and checked as any step is: its
// input is dest's path, and it clones where another runs a command.
import { readdirSync } from "node:fs"
import { child, enclosing, isWithin, parentOf, type RelPath, under } from "../../domain/path.ts"
import { messageOf, someOf } from "../../domain/text.ts"
import { isCache, isInstallFolder, isRestless } from "../../ecosystems/all.ts"
import { keyOf, lstatIfPresent, removeAll } from "../../fs/disk.ts"
import type { CloneMethod, CloneOutcome, CloneRequest } from "../../wire/clone-messages.ts"
import type { Agent } from "../context.ts"
import { LONGEST_TIMER_MS } from "../timer.ts"
import { type Cloning, clonePath, isAsCloned } from "./clone.ts"
import { driftFrom, hasDrifted, readInventory, type Survey, saveInventory, takeInventory } from "./inventory.ts"
import { changeMade, driftOf, inventoryFile, liesBeyondLink, type Made, readMade, recordMade, spoil } from "./made.ts"
import { isOldCopy, unshareOldClone } from "./old-clones.ts"
import { StepTree } from "./tree.ts"

interface Borrowing {
  readonly tree: StepTree
  readonly cloning: Cloning
  /** The tree is a clean room, in which nothing but dest's version may stand. */
  readonly isClean: boolean
}

/** `own`: the tree has a version of its own. `kept`: the same, where dest's is another or has changed since. */
type Standing = "unlendable" | "lacking" | "current" | "own" | "kept"

const idOf = (path: RelPath): string => keyOf("borrowed", path)

/** A test run in a tree without an install leaves a `node_modules` that has nothing but caches. */
const holds = (folder: string, path: RelPath): boolean => {
  const found = liesBeyondLink(folder, path) ? undefined : lstatIfPresent(under(folder, path))
  if (!found?.isDirectory()) return found !== undefined && (found.isFile() || found.isSymbolicLink())
  return !isInstallFolder(path) || readdirSync(under(folder, path)).some((name) => !isCache(child(path, name)))
}

const sourceOf = ({ tree, cloning }: Borrowing, path: RelPath): Survey => ({
  folder: cloning.from,
  tops: [path],
  skips: (inner) => isCache(inner) || isRestless(inner),
  slices: tree.slices,
})

const hasSourceChanged = async (borrowing: Borrowing, path: RelPath): Promise<boolean> => {
  const inventory = readInventory(inventoryFile(borrowing.tree, idOf(path), "source"))
  return inventory === undefined || hasDrifted(await driftFrom(inventory, sourceOf(borrowing, path)))
}

/** Records the tree's version as a clone of dest's, once `make` has made it that. */
const follow = async <A>(borrowing: Borrowing, path: RelPath, make: () => Promise<A>): Promise<A> => {
  const { tree, isClean } = borrowing
  // Taken first, so that an edit in dest meanwhile shows in the next sync.
  const source = await takeInventory(sourceOf(borrowing, path))
  const result = await make()
  changeMade(tree, (all) => all.filter(({ out }) => !out.some((other) => isWithin(other, path))))
  spoil(tree, ({ amends }) => amends)
  const id = idOf(path)
  saveInventory(inventoryFile(tree, id, "source"), source)
  await recordMade(tree, { id, key: keyOf(source), out: [path], borrowed: isClean ? "exact" : "editable" })
  return result
}

/** Undoes what a run in a clean room has done to a clone. */
const mend = async ({ tree, cloning }: Borrowing, made: Made, paths: ReadonlyArray<RelPath>): Promise<void> => {
  for (const path of paths)
    if (lstatIfPresent(under(cloning.from, path)) === undefined) removeAll(under(tree.folder, path))
    else await clonePath(cloning, path)
  spoil(tree, ({ amends }) => amends)
  await recordMade(tree, made)
}

const examine = async (borrowing: Borrowing, path: RelPath): Promise<Standing> => {
  const { tree, cloning, isClean } = borrowing
  if (!holds(cloning.from, path)) return "unlendable"
  if (liesBeyondLink(tree.folder, path)) return "kept"
  if (tree.hasSynced(path)) return isAsCloned(cloning, path) ? "own" : "kept"
  if (!holds(tree.folder, path)) return "lacking"
  const made = readMade(tree).find(({ id }) => id === idOf(path))
  const drift = made && (await driftOf(tree, made))
  if (made === undefined || drift === undefined) {
    if (isClean) return "lacking"
    if (isAsCloned(cloning, path)) return follow(borrowing, path, async () => "current" as const)
    await unshareOldClone(tree, path)
    return isOldCopy(tree, path) ? "lacking" : "kept"
  }
  const isOutdated = await hasSourceChanged(borrowing, path)
  if (hasDrifted(drift) && !isClean) return isOutdated ? "kept" : "own"
  if (isOutdated) return "lacking"
  if (hasDrifted(drift)) await mend(borrowing, made, [...drift.altered, ...drift.added])
  return "current"
}

/** A clean room keeps no clone of what dest has lost, or of what is no longer asked for. */
const dropOthers = ({ tree, cloning }: Borrowing, asked: ReadonlyArray<RelPath>): void => {
  const isWanted = (path: RelPath): boolean => asked.includes(path) && holds(cloning.from, path)
  for (const { id, out } of readMade(tree).filter(({ borrowed, out }) => borrowed && !out.every(isWanted))) {
    tree.remove(out)
    changeMade(tree, (all) => all.filter((made) => made.id !== id))
  }
}

/** A signal that fires after some time, or when the client leaves, and a beat that looks at the time. */
const withinTime = ({ channel, beat }: Agent, ms: number): Pick<Cloning, "signal" | "beat"> & { end: () => void } => {
  const stop = new AbortController()
  const abort = (): void => stop.abort()
  const deadline = performance.now() + ms
  const timer = setTimeout(abort, Math.min(ms, LONGEST_TIMER_MS))
  channel.ended.addEventListener("abort", abort)
  return {
    signal: stop.signal,
    beat: () => (performance.now() > deadline ? abort() : beat()),
    end: () => {
      clearTimeout(timer)
      channel.ended.removeEventListener("abort", abort)
    },
  }
}

const hasPrismaClient = (tree: StepTree, path: RelPath): boolean =>
  readInventory(inventoryFile(tree, idOf(path)))?.paths.some((inner) => inner.endsWith("/.prisma")) ?? false

/**
 * Makes each path of the request current in the tree at this real place. A failure is part of the outcome, because the
 * tree's own files are in place. It rejects if the client leaves.
 */
export const borrowFromDest = async (
  agent: Agent,
  place: RelPath,
  request: CloneRequest,
  scratch: string,
): Promise<CloneOutcome> => {
  const { copy, nodeModules: installs, timeoutMs, isClean = false } = request
  const tree = new StepTree(agent, place)
  const { signal, beat, end } = withinTime(agent, timeoutMs)
  const cloning = { from: under(agent.root, request.from), to: tree.folder, scratch, skips: isCache, signal, beat }
  const borrowing = { tree, cloning, isClean }
  const asked = [...new Set([...copy, ...installs])]
  const standings = new Map<RelPath, Standing>()
  const cloned = new Map<RelPath, CloneMethod | undefined>()
  const isCovered = (path: RelPath): boolean =>
    enclosing(parentOf(path), { has: (outer) => /lacking|current/.test(standings.get(outer) ?? "") }) !== undefined
  const isDue = (path: RelPath): boolean =>
    (standings.get(path) ?? "lacking") === "lacking" && !cloned.has(path) && !isCovered(path)
  let error: CloneOutcome["error"]
  try {
    if (isClean) dropOthers(borrowing, asked)
    for (const path of [...asked].sort()) if (!isCovered(path)) standings.set(path, await examine(borrowing, path))
    for (const path of asked.filter(isDue))
      cloned.set(path, await follow(borrowing, path, () => clonePath(cloning, path)))
  } catch (cause) {
    agent.channel.ended.throwIfAborted()
    const paths = asked.filter(isDue)
    error = signal.aborted
      ? { tag: "CloneTimeoutError", paths, message: `Cloning ${someOf(paths)} was stopped after ${timeoutMs} ms` }
      : { tag: "CloneError", paths, message: `Cloning ${someOf(paths)} failed: ${messageOf(cause)}` }
  } finally {
    end()
  }
  return {
    cloned: [...cloned.keys()],
    method: [...cloned.values()].includes("copy") ? "copy" : [...cloned.values()].find(Boolean),
    skipped: copy.filter((path) => !holds(cloning.from, path)),
    kept: copy.filter((path) => standings.get(path) === "kept"),
    withPrisma: [...cloned.keys()].filter((path) => hasPrismaClient(tree, path)),
    error,
  }
}
