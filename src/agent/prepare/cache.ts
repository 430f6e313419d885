// The box's cache of steps' output. An entry is a folder, named for its key, that appears whole or not at all.
import { lstatSync, mkdirSync, readdirSync, readFileSync, renameSync, type Stats, utimesSync } from "node:fs"
import * as v from "valibot"
import { child, type RelPath, STATE_FOLDER, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { isInstallFolder } from "../../ecosystems/all.ts"
import { ifPresent, lstatIfPresent, quietly, randomId, removeAll, writeWhole } from "../../fs/disk.ts"
import { hashPath, isRacyAt } from "../../fs/hash.ts"
import { isAlive, ownProcess } from "../../fs/processes.ts"
import { Path } from "../../wire/fields.ts"
import { makeDraft } from "../clone/draft.ts"
import { land, workFolderFor } from "../clone/land.ts"
import { METHODS } from "../clone/methods.ts"
import type { TreePair } from "../clone/plan.ts"
import type { Agent } from "../context.ts"
import type { StepTree } from "./tree.ts"

const MOST_ENTRIES = 200
/** A draft whose maker cannot be seen from here is taken for litter at this age. */
const DRAFT_LIFE_MS = 24 * 3600_000

/** Its file's time is that of the entry's last use. */
const Summary = v.object({ version: v.literal(1), bytes: v.number(), out: v.array(Path) })

/** A file as it was stored. Its content needs no reading for as long as it has the ctime that it was last seen with. */
type StoredFile = [path: RelPath, mode: number, size: number, hash: string, ctime: number]

export const cacheFolderOf = (root: string): string => `${root}/${STATE_FOLDER}/steps`

const readJson = (file: string): unknown => JSON.parse(readFileSync(file, "utf8"))

/** A change within the tick of the file's last one would leave its ctime as it is. */
const trustedCtime = (stats: Stats): number => (isRacyAt(stats.mtimeMs, Date.now()) ? -1 : stats.ctimeMs)

const listFiles = async (folder: string, out: ReadonlyArray<RelPath>, slices: Slices): Promise<Array<StoredFile>> => {
  const files: Array<StoredFile> = []
  const waiting = [...out]
  for (const path of waiting) {
    const stats = lstatSync(under(folder, path))
    if (stats.isDirectory()) for (const name of readdirSync(under(folder, path))) waiting.push(child(path, name))
    else {
      const ctime = trustedCtime(stats)
      files.push([path, stats.mode, stats.size, (await hashPath(under(folder, path), slices))?.hash ?? "", ctime])
    }
    if (slices.isOver()) await slices.pause()
  }
  return files
}

export class StepCache {
  private readonly folder: string

  constructor(
    private readonly agent: Agent,
    private readonly mostBytes: number,
  ) {
    this.folder = cacheFolderOf(agent.root)
  }

  has(key: string): boolean {
    return lstatIfPresent(`${this.folder}/${key}`) !== undefined
  }

  /** Clones an entry into a tree that has room for it. An entry that fails its check is dropped. Hold the key's lock. */
  async restore(key: string, tree: StepTree): Promise<boolean> {
    const entry = `${this.folder}/${key}`
    try {
      const { out } = v.parse(Summary, readJson(`${entry}/summary.json`))
      utimesSync(`${entry}/summary.json`, new Date(), new Date())
      const files = readJson(`${entry}/files.json`) as Array<StoredFile>
      const checked = await this.check(`${entry}/tree`, files, tree.slices)
      await this.clone({ dest: `${entry}/tree`, baseline: tree.folder }, out, tree.folder)
      for (const [at, file] of files.entries()) {
        const stats = lstatSync(under(`${entry}/tree`, file[0]))
        if (stats.mtimeMs !== checked[at] || stats.mode !== file[1])
          throw new Error(`${file[0]} was altered meanwhile.`)
        // A new hard link has changed its ctime.
        file[4] = trustedCtime(stats)
        if (tree.slices.isOver()) await tree.slices.pause()
      }
      quietly(() => writeWhole(`${entry}/files.json`, JSON.stringify(files), 0o644))
      return true
    } catch {
      this.agent.channel.ended.throwIfAborted()
      this.drop(key)
      return false
    }
  }

  /** A cache that cannot take the output, as on a full disk, only costs time. Hold the key's lock. */
  async store(key: string, tree: StepTree, out: ReadonlyArray<RelPath>): Promise<void> {
    if (this.mostBytes === 0) return
    const entry = `${this.folder}/${key}`
    const draft = this.draftName()
    try {
      mkdirSync(`${draft}/tree`, { recursive: true })
      await this.clone({ dest: tree.folder, baseline: `${entry}/tree` }, out, `${draft}/tree`)
      const files = await listFiles(`${draft}/tree`, out, tree.slices)
      const bytes = files.reduce((sum, [, , size]) => sum + size, 0)
      writeWhole(`${draft}/files.json`, JSON.stringify(files), 0o644)
      writeWhole(`${draft}/summary.json`, JSON.stringify({ version: 1, bytes, out }), 0o644)
      if (bytes > this.mostBytes) return
      this.makeRoom(bytes)
      renameSync(draft, entry)
    } catch {
      this.agent.channel.ended.throwIfAborted()
    } finally {
      quietly(() => removeAll(draft))
    }
  }

  private draftName(): string {
    return `${this.folder}/draft_${ownProcess()}_${randomId()}`
  }

  /** Gives each file's mtime. */
  private async check(folder: string, files: ReadonlyArray<StoredFile>, slices: Slices): Promise<Array<number>> {
    const times: Array<number> = []
    for (const [path, mode, size, hash, ctime] of files) {
      const stats = lstatSync(under(folder, path))
      const isIntact =
        stats.mode === mode &&
        stats.size === size &&
        (stats.ctimeMs === ctime || (await hashPath(under(folder, path), slices))?.hash === hash)
      if (!isIntact) throw new Error(`${path} has been altered.`)
      times.push(stats.mtimeMs)
      if (slices.isOver()) await slices.pause()
    }
    return times
  }

  /** Puts the clones in `into`. Links and scripts in them lead to `trees.baseline`. */
  private async clone(trees: TreePair, out: ReadonlyArray<RelPath>, into: string): Promise<void> {
    const pace = { signal: this.agent.channel.ended, beat: this.agent.beat }
    const scratch = this.draftName()
    mkdirSync(scratch, { recursive: true })
    const workFolder = workFolderFor(into, scratch)
    try {
      for (const path of out) {
        const item = { path, copied: [], keepsCaches: true }
        const methods = METHODS.filter(({ name }) => name !== "hardlink" || isInstallFolder(path))
        const drafted = methods.reduce<ReturnType<typeof makeDraft>>(
          (better, method) => better.catch(() => makeDraft(trees, item, method, `${workFolder}/${randomId()}`, pace)),
          Promise.reject(),
        )
        land((await drafted).place, into, path)
      }
    } finally {
      for (const folder of [workFolder, scratch]) removeAll(folder)
    }
  }

  /** The rename takes the entry away at once, so that a tree which is cloning it fails and never gets a part. */
  private drop(name: string): void {
    const litter = this.draftName()
    quietly(() => renameSync(`${this.folder}/${name}`, litter))
    quietly(() => removeAll(litter))
  }

  /** Drops the drafts of agents that have died, and the entries that were used longest ago. */
  private makeRoom(bytes: number): void {
    const entries: Array<{ name: string; bytes: number; usedAt: number }> = []
    for (const name of ifPresent(() => readdirSync(this.folder)) ?? []) {
      const [kind, maker] = name.split("_")
      if (kind === "lock") continue
      if (maker === undefined) {
        const file = `${this.folder}/${name}/summary.json`
        const found = quietly(() => ({ ...v.parse(Summary, readJson(file)), usedAt: lstatSync(file).mtimeMs }))
        entries.push({ name, bytes: Number.POSITIVE_INFINITY, usedAt: 0, ...found })
      } else if (
        !(isAlive(maker) ?? Date.now() - (lstatIfPresent(`${this.folder}/${name}`)?.mtimeMs ?? 0) < DRAFT_LIFE_MS)
      )
        this.drop(name)
    }
    let total = bytes
    for (const [rank, entry] of entries.sort((a, b) => b.usedAt - a.usedAt).entries()) {
      total += entry.bytes
      if (total > this.mostBytes || rank + 1 >= MOST_ENTRIES) this.drop(entry.name)
    }
  }
}
