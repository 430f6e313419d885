import { readdirSync } from "node:fs"
import { type Entry, FOLDER } from "../../domain/entry.ts"
import { MOST_FILES } from "../../domain/limits.ts"
import { child, isWithin, parentOf, type RelPath, STATE_FOLDER, TOP, touchesGit, under } from "../../domain/path.ts"
import { Slices } from "../../domain/slices.ts"
import { Tree } from "../../domain/tree.ts"
import { isInstallFolder, isManifest, isSourceFile, isTestFile, manifestsFor } from "../../ecosystems/all.ts"
import type { Manifests } from "../../ecosystems/ecosystem.ts"
import { ifPresent, keyOf, lstatIfPresent, quietly, readTextIfPresent, removeAll } from "../../fs/disk.ts"
import { realFolders } from "../../fs/disk-view.ts"
import { hashPath } from "../../fs/hash.ts"
import { type Agent, Refusal } from "../context.ts"
import type { Dest } from "../sync/dest.ts"
import { liesBeyondLink } from "./made.ts"

const UNREAD_FOLDERS: ReadonlySet<string> = new Set([STATE_FOLDER, "__pycache__"])

/** The tree that steps run in. Paths count from its top. */
export class StepTree {
  readonly folder: string
  readonly stateFolder: string
  readonly slices: Slices
  /** All that syncs have written. */
  readonly synced: Tree
  /** The part of that which the last sync of the whole tree vouches for. */
  private readonly sent: Tree
  private readonly dest: Dest

  constructor(
    agent: Agent,
    readonly place: RelPath,
  ) {
    this.dest = agent.dests.at(place)
    this.folder = this.dest.folder
    this.stateFolder = this.dest.stateFolder
    this.slices = new Slices(agent.channel.ended, agent.beat)
    this.dest.load()
    const whole = this.dest.sent.read().tree
    const others = this.dest.writtenBesides()
    const ifStillThere = (path: RelPath): Entry | undefined =>
      lstatIfPresent(under(this.folder, path)) && this.dest.lastWritten(path)
    this.sent = whole.with(new Map(others.map((path) => [path, undefined])))
    this.synced = whole.with(new Map(others.map((path) => [path, ifStillThere(path)])))
  }

  /** Whether a synced file is or lies below this path. */
  hasSynced(path: RelPath): boolean {
    return this.synced.has(path) || this.synced.holdsFolder(path)
  }

  /** A record may name a path that a sync has filled since, or that now lies beyond a link. */
  removable(paths: ReadonlyArray<RelPath>): Array<RelPath> {
    return paths.filter((path) => !this.hasSynced(path) && !liesBeyondLink(this.folder, path))
  }

  remove(paths: ReadonlyArray<RelPath>): void {
    for (const path of this.removable(paths)) removeAll(under(this.folder, path))
  }

  /** Changes with the content of any of these files. */
  async digestOf(paths: ReadonlyArray<RelPath>, isJustSynced = false): Promise<string> {
    const entries = await this.entries(paths, isJustSynced)
    return keyOf(paths.map((path) => [path, entries.get(path)?.hash]))
  }

  /** Of the manifests that an install in `dir` reads. */
  digestOfManifests(dir: RelPath): Promise<string> {
    return this.digestOf(manifestsFor(this.manifests(), dir).sort())
  }

  /** Of the files directly in a folder that are manifests, or are synced and are no source code. */
  digestOfSettingsIn(dir: RelPath): Promise<string> {
    const paths = (ifPresent(() => readdirSync(under(this.folder, dir))) ?? []).sort().map((name) => child(dir, name))
    return this.digestOf(paths.filter((path) => isManifest(path) || (this.synced.has(path) && !isSourceFile(path))))
  }

  /** The synced manifests, and any among `others`. */
  manifests(others: ReadonlyArray<RelPath> = []): Manifests {
    const paths = new Set([...this.synced.pathsNamed(isManifest), ...others.filter(isManifest)])
    const texts = new Map<RelPath, string | undefined>()
    const read = (path: RelPath): string | undefined => {
      if (paths.has(path) && !texts.has(path))
        texts.set(
          path,
          quietly(() => readTextIfPresent(under(this.folder, path))),
        )
      return texts.get(path)
    }
    const hasTests = (dir: RelPath, kind: RegExp): boolean =>
      this.synced.pathsNamed(isTestFile).some((path) => isWithin(path, dir) && kind.test(path))
    return { paths, read, hasTests }
  }

  /** The files that are on the disk at or below `from`, whoever made them, outside installs and `skipped`. */
  async filesOnDisk(from: RelPath, skipped: ReadonlySet<RelPath>): Promise<Array<RelPath>> {
    const files: Array<RelPath> = []
    if (lstatIfPresent(under(this.folder, from))?.isDirectory() === false) return [from]
    const waiting = [from]
    for (let folder = waiting.pop(); folder !== undefined; folder = waiting.pop()) {
      const place = under(this.folder, folder)
      for (const item of ifPresent(() => readdirSync(place, { withFileTypes: true })) ?? []) {
        const path = child(folder, item.name)
        if (skipped.has(path) || isInstallFolder(path) || touchesGit(item.name) || UNREAD_FOLDERS.has(item.name))
          continue
        ;(item.isDirectory() ? waiting : files).push(path)
      }
      if (files.length > MOST_FILES) throw new Refusal("inputs", `${place} holds over ${MOST_FILES} files.`)
      if (this.slices.isOver()) await this.slices.pause()
    }
    return files
  }

  /** The entries of those of these files that exist. With `isJustSynced`, the last sync's record is taken on trust. */
  async entries(paths: ReadonlyArray<RelPath>, isJustSynced: boolean): Promise<Tree> {
    const entries = new Map<RelPath, Entry>()
    const isRealFolder = realFolders(this.folder)
    for (const path of paths) {
      let entry = isJustSynced ? this.sent.get(path) : undefined
      if (entry === undefined && (parentOf(path) === TOP || isRealFolder(parentOf(path)))) {
        const stats = lstatIfPresent(under(this.folder, path))
        if (stats?.isFile() || stats?.isSymbolicLink())
          entry = this.dest.cache.peek(path, stats) ?? (await hashPath(under(this.folder, path), this.slices))
        if (this.slices.isOver()) await this.slices.pause()
      }
      if (entry !== undefined && entry.mode !== FOLDER) entries.set(path, entry)
    }
    return Tree.of(entries)
  }
}
