// The box's cache of steps' output. An entry is a folder, named for its key, that appears whole or not at all.
import { lstatSync, mkdirSync, readdirSync, readFileSync, renameSync, utimesSync } from "node:fs"
import * as v from "valibot"
import { type RelPath, STATE_FOLDER } from "../../domain/path.ts"
import { ifPresent, lstatIfPresent, quietly, randomId, removeAll, writeWhole } from "../../fs/disk.ts"
import { isAlive, ownProcess } from "../../fs/processes.ts"
import { Path } from "../../wire/fields.ts"
import type { Agent } from "../context.ts"
import { type Cloning, clonePath } from "./clone.ts"
import { driftFrom, hasDrifted, readInventory, saveInventory, takeInventory } from "./inventory.ts"
import type { StepTree } from "./tree.ts"

const MOST_ENTRIES = 200
/** A draft whose maker cannot be seen from here is taken for litter at this age. */
const DRAFT_LIFE_MS = 24 * 3600_000

/** Its file's time is that of the entry's last use. */
const Summary = v.object({ version: v.literal(2), bytes: v.number(), out: v.array(Path) })

const readSummary = (entry: string): v.InferOutput<typeof Summary> =>
  v.parse(Summary, JSON.parse(readFileSync(`${entry}/summary.json`, "utf8")))

export class StepCache {
  private readonly folder: string

  constructor(
    private readonly agent: Agent,
    private readonly mostBytes: number,
  ) {
    this.folder = `${agent.root}/${STATE_FOLDER}/steps`
  }

  /** Hold this folder's lock to read or write the entry. */
  lockOf(key: string): string {
    return `${this.folder}/lock_${key}`
  }

  /** The folder in which an entry has its paths. */
  treeOf(key: string): string {
    return `${this.folder}/${key}/tree`
  }

  /** The paths of an entry, if it is there and as it was stored. One that is not is dropped. */
  async check(key: string, { slices }: StepTree): Promise<ReadonlyArray<RelPath> | undefined> {
    const entry = `${this.folder}/${key}`
    const tops = quietly(() => readSummary(entry).out)
    const inventory = readInventory(`${entry}/files.json`)
    const drift =
      tops && inventory && (await driftFrom(inventory, { folder: this.treeOf(key), tops, skips: () => false, slices }))
    if (drift === undefined || hasDrifted(drift)) return void this.drop(key)
    quietly(() => utimesSync(`${entry}/summary.json`, new Date(), new Date()))
    return tops
  }

  /** Clones these paths of a checked entry into a tree. It can fail, as when the entry is dropped to make room. */
  async restore(key: string, tree: StepTree, paths: ReadonlyArray<RelPath>): Promise<boolean> {
    try {
      await this.clone({ from: this.treeOf(key), to: tree.folder }, paths)
      return true
    } catch {
      this.agent.channel.ended.throwIfAborted()
      this.drop(key)
      return false
    }
  }

  /** A cache that cannot take the output, as on a full disk, only costs time. */
  async store(key: string, tree: StepTree, out: ReadonlyArray<RelPath>): Promise<void> {
    if (this.mostBytes === 0) return
    const draft = this.draftName()
    const into = `${draft}/tree`
    try {
      mkdirSync(into, { recursive: true })
      await this.clone({ from: tree.folder, to: this.treeOf(key), into }, out)
      let bytes = 0
      const survey = { folder: into, tops: out, skips: () => false, slices: tree.slices }
      const inventory = await takeInventory(survey, (_, stats) => {
        if (stats.isFile()) bytes += stats.size
      })
      if (bytes > this.mostBytes) return
      saveInventory(`${draft}/files.json`, inventory)
      writeWhole(`${draft}/summary.json`, JSON.stringify({ version: 2, bytes, out }))
      this.makeRoom(bytes)
      renameSync(draft, `${this.folder}/${key}`)
    } catch {
      this.agent.channel.ended.throwIfAborted()
    } finally {
      quietly(() => removeAll(draft))
    }
  }

  private draftName(): string {
    return `${this.folder}/draft_${ownProcess()}_${randomId()}`
  }

  private async clone(trees: Pick<Cloning, "from" | "to" | "into">, paths: ReadonlyArray<RelPath>): Promise<void> {
    const { channel, beat } = this.agent
    const scratch = this.draftName()
    mkdirSync(scratch, { recursive: true })
    try {
      for (const path of paths) await clonePath({ ...trees, scratch, signal: channel.ended, beat }, path)
    } finally {
      removeAll(scratch)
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
        const found = quietly(() => ({ ...readSummary(`${this.folder}/${name}`), usedAt: lstatSync(file).mtimeMs }))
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
