// What the box changed in a dest, told against what syncs wrote there.
import type { Stats } from "node:fs"
import { type Entry, FOLDER } from "../domain/entry.ts"
import { MB } from "../domain/limits.ts"
import { foldersOf, parentOf, type RelPath, TOP, under } from "../domain/path.ts"
import { decodeChanges, encodeChanges } from "../domain/rows.ts"
import { Slices } from "../domain/slices.ts"
import { sameFile } from "../domain/three-way.ts"
import { lstatIfPresent, quietly, randomId } from "../fs/disk.ts"
import { realFolders } from "../fs/disk-view.ts"
import { hashBytes, hashGrowing, modeOf } from "../fs/hash.ts"
import type { Message, Received } from "../wire/fields.ts"
import { type Adopt, CHANGED, type Look, type Survey } from "../wire/pull-messages.ts"
import { Explore, LIST_QUALITY } from "../wire/sync-messages.ts"
import type { Agent } from "./context.ts"
import { realPlace } from "./place.ts"
import { readStatus } from "./status.ts"
import type { Dest } from "./sync/dest.ts"
import type { DestScan } from "./sync/dest-scan.ts"
import { ExtrasList } from "./sync/extras.ts"
import { Lock, listen } from "./sync/lock.ts"
import { atMostEvery } from "./timer.ts"

/** Reading a larger file, only to learn whether a command rewrote it with the same bytes, costs too much. */
const MOST_QUICK_BYTES = 8 * MB

/** The innermost synced folder that is or holds `place`. */
const destAround = (root: string, place: RelPath): RelPath | undefined =>
  [TOP, ...foldersOf(place), place].findLast((folder) => readStatus(root, folder)?.source !== undefined)

const withDest = (
  agent: Agent,
  place: RelPath,
  isHeld: boolean,
  work: (dest: Dest, lock: Lock) => Promise<void>,
): Promise<void> =>
  agent.dests.use(place, async (dest) => {
    const lock = new Lock(dest.stateFolder, randomId())
    if (!isHeld) await lock.take(agent.channel.ended, agent.beat)
    try {
      dest.load()
      await work(dest, lock)
    } finally {
      lock.release()
    }
  })

/** The paths that syncs know of and that are no longer as they left them. What else dest holds is among its extras. */
const findChanged = async (dest: Dest, scan: DestScan, slices: Slices): Promise<Map<RelPath, "sent" | "other">> => {
  const sent = dest.sent.read().tree
  const isRealFolder = realFolders(dest.folder)
  const changed = new Map<RelPath, "sent" | "other">()
  for (const path of new Set([...scan.drift.keys(), ...dest.writtenBesides()])) {
    const written = dest.lastWritten(path)
    const wasSent = sent.get(path)
    if (wasSent?.mode === FOLDER || !(written || wasSent || sent.holdsFolder(path))) continue
    const now = isRealFolder(parentOf(path)) ? await dest.current(path, slices) : undefined
    if (!sameFile(now, written)) changed.set(path, wasSent ? "sent" : "other")
    if (slices.isOver()) await slices.pause()
  }
  return changed
}

export const survey = async (given: Agent, request: Message<typeof Survey>): Promise<void> => {
  const agent = { ...given, beat: atMostEvery(request.beatMs, given.beat) }
  const { root, channel } = agent
  const place = realPlace(root, request.path, "path")
  const around = destAround(root, place)
  if (around === undefined) {
    await channel.send({ type: "surveyed", place, dest: place, exclude: [], isEmpty: true })
    return void (await channel.send({ type: "extras", isSame: false }))
  }
  await withDest(agent, around, request.isHeld, async (dest, lock) => {
    const beat = (): void => {
      lock.touch()
      agent.beat()
    }
    const slices = new Slices(channel.ended, beat)
    const sent = dest.sent.read().tree
    const scan = dest.wholeScan(request.useJournal)
    await scan.refresh(sent, slices)
    if (await scan.hasMissed(sent, { skips: (path) => scan.drift.has(path), signal: channel.ended, onPause: beat }))
      await scan.refresh(sent, slices)
    const changed = await findChanged(dest, scan, slices)
    const extras = new ExtrasList({ agent, dest, place: around, scan, wanted: sent, changes: new Map() }, slices)
    await extras.listOutermost([TOP])
    await extras.explore(request.explore)
    dest.cache.save()

    const { source, exclude = [] } = readStatus(root, around) ?? {}
    const facts = { place, dest: around, source, treeId: dest.treeId(), exclude, isEmpty: dest.isEmpty() }
    await channel.send({ type: "surveyed", ...facts }, CHANGED.encode(changed), LIST_QUALITY)
    await extras.send(extras.found, request.extras)
    for (;;) await extras.send(await extras.explore((await listen(agent, lock, Explore)).folders))
  })
}

const byStats = (stats: Stats): Entry => ({
  mode: modeOf(stats),
  size: stats.size,
  hash: hashBytes(Buffer.from(`${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`)),
})

const heldAt = async (
  dest: Dest,
  path: RelPath,
  reading: Message<typeof Look>["reading"],
  slices: Slices,
): Promise<Entry | undefined> => {
  const file = under(dest.folder, path)
  const stats = quietly(() => lstatIfPresent(file))
  if (reading === "content") return (stats && dest.cache.peek(path, stats)) ?? hashGrowing(file, slices)
  if (!(stats?.isFile() || stats?.isSymbolicLink())) return undefined
  const isRead = dest.lastWritten(path) !== undefined || (reading === "quick" && stats.size <= MOST_QUICK_BYTES)
  return (isRead ? await dest.current(path, slices) : undefined) ?? byStats(stats)
}

/** It takes no lock, so that it can serve a client that holds one, and a pull need not wait for a sync. */
export const look = (agent: Agent, { reading, body, ...request }: Received<typeof Look>): Promise<void> =>
  withDest(agent, realPlace(agent.root, request.dest, "path"), true, async (dest) => {
    const slices = new Slices(agent.channel.ended, agent.beat)
    const isRealFolder = realFolders(dest.folder)
    const paths = [...decodeChanges(body).keys()]
    const written = new Map(paths.map((path) => [path, dest.lastWritten(path)]))
    const treeId = dest.treeId()
    const held = new Map<RelPath, Entry | undefined>()
    for (const path of reading === "none" ? [] : paths) {
      held.set(path, isRealFolder(parentOf(path)) ? await heldAt(dest, path, reading, slices) : undefined)
      if (slices.isOver()) await slices.pause()
    }
    await agent.channel.send({ type: "held" }, encodeChanges(held), LIST_QUALITY)
    await agent.channel.send({ type: "written", treeId }, encodeChanges(written), LIST_QUALITY)
  })

export const adopt = async (
  agent: Agent,
  { source, treeId, body, ...request }: Received<typeof Adopt>,
): Promise<void> => {
  const place = realPlace(agent.root, request.dest, "path")
  await withDest(agent, place, false, async (dest) => {
    const isAsSeen = readStatus(agent.root, place)?.source === source && dest.treeId() === treeId
    if (isAsSeen) dest.didAgreeOn(decodeChanges(body))
  })
  await agent.channel.send({ type: "adopted" })
}
