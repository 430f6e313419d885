// The box's side of `git`: one tree's repository, during one sync of that tree.

import { appendFileSync, existsSync } from "node:fs"
import type { HeldHistory, RefList, RepositoryState } from "../../domain/history.ts"
import { STATE_FOLDER, TOP } from "../../domain/path.ts"
import { codeOf } from "../../domain/text.ts"
import type { Tree } from "../../domain/tree.ts"
import { malformed } from "../../domain/wire-error.ts"
import { readTextIfPresent, writeWhole } from "../../fs/disk.ts"
import { asLines, formatConfig, linesOf, makeGitFolder, readShallow, writeShallow } from "../../fs/git-folder.ts"
import type { Received } from "../../wire/fields.ts"
import { decodeState, type History, type Pack } from "../../wire/history-messages.ts"
import type { SyncTask } from "../sync/task.ts"
import { BoxGit } from "./box-git.ts"
import { borrowPacks, storeOwnBlobs, storePack, tidyPacks } from "./objects.ts"
import {
  BLANK,
  fingerprintOf,
  isForeignRepository,
  isOwnRepository,
  type RepositoryRecord,
  readRecord,
  writeRecord,
} from "./record.ts"
import { moveRefs } from "./refs.ts"
import { writeIndex } from "./staged.ts"

/** Nothing is pruned unasked, since the client counts on what it has sent, and a reflog may lead to somebody's work. */
const configOf = ({ settings }: RepositoryState, isPartial: boolean): string =>
  formatConfig(settings.objectFormat) +
  `[core]\n\tbare = false\n\tlogallrefupdates = true\n\tabbrev = ${settings.abbrev}\n` +
  `\tautocrlf = ${settings.autocrlf}\n\tsymlinks = ${settings.symlinks}\n` +
  "[gc]\n\tauto = 0\n\tpruneExpire = never\n[maintenance]\n\tauto = false\n" +
  (isPartial ? "[extensions]\n\tpartialClone = excluded-from-boxsync\n" : "")

const SETTINGS_END = "# boxsync rewrites what is above this line, and keeps what is below.\n[boxsync]\n"

const writeConfig = (gitDir: string, state: RepositoryState, isPartial: boolean): void => {
  const added = readTextIfPresent(`${gitDir}/config`)?.split(SETTINGS_END)[1] ?? ""
  writeWhole(`${gitDir}/config`, configOf(state, isPartial) + SETTINGS_END + added, 0o644)
}

/** What a repository has, as far as it is still there. */
const heldBy = async (git: BoxGit, { tips, withheld, tags, tagRefs }: RepositoryRecord): Promise<HeldHistory> => {
  const shallow = readShallow(git.gitDir)
  if (tips.length === 0) return { tips, shallow }
  const found = await git.run(["cat-file", "--batch-check"], asLines([...tips, ...tagRefs.map(([, id]) => id)]), [128])
  const isWhole = linesOf(found).filter((line) => !line.endsWith(" missing")).length === tips.length + tagRefs.length
  return isWhole ? { tips, shallow, withheld, tags } : { tips: [], shallow }
}

export class RepositorySync {
  /** Whether this sync has to change the repository, even if it changes no file. */
  isBehind = false
  private readonly git: BoxGit
  /** The repository of the tree that this one is made from, if it starts with the same objects. */
  private seed: BoxGit | undefined
  /** The tags that the client was told of, and need not name again. */
  private heldTags: RefList = []
  private packFile: string | undefined
  private state: RepositoryState | undefined

  constructor(private readonly task: SyncTask) {
    this.git = this.gitIn(task.dest.folder)
  }

  /** Tells the client how the repository stands, if it has asked. */
  async report(): Promise<void> {
    const { agent, request } = this.task
    if (request.history === undefined) return
    const standing = await this.findStanding(request.history)
    this.isBehind = standing !== "current"
    const held = standing === "behind" ? await this.findHeld() : undefined
    await agent.channel.send({
      type: "repository",
      standing,
      held: held && { ...held, tips: [...held.tips], shallow: [...held.shallow] },
    })
  }

  /** Keeps what arrives outside the tree. */
  receive(message: Received<typeof Pack | typeof History>): void {
    if (!this.isBehind) throw malformed(`${message.type} unasked`)
    if (message.type === "history") this.state = decodeState(message.body)
    else {
      this.packFile ??= `${this.task.staging.scratch()}/thin.pack`
      appendFileSync(this.packFile, message.body)
    }
  }

  /** Once the folder holds `tree`. Gives the branches on which commits that were made on the box are kept. */
  async install(tree: Tree): Promise<Array<string> | undefined> {
    const { git, seed, state, packFile } = this
    if (!this.isBehind) return undefined
    if (state === undefined) throw malformed("apply without history")
    if (isForeignRepository(git.folder)) throw new Error(`Somebody made ${git.gitDir} during this sync.`)
    const old = readRecord(git.gitDir)
    const tagRefs = (state.tagRefs ?? this.heldTags).map(([name, id]): [string, string] => [name, id])
    const refNames = [...state.branches, ...state.symbolicRefs, ...tagRefs].map(([name]) => name)
    writeRecord(git.gitDir, { ...old, stamp: undefined, refNames: [...new Set([...old.refNames, ...refNames])] })
    makeGitFolder(git.gitDir)
    if (this.task.place === TOP && !existsSync(`${git.gitDir}/info/exclude`))
      writeWhole(`${git.gitDir}/info/exclude`, `/${STATE_FOLDER}\n`, 0o644)
    const isPartial = state.withheld !== undefined || old.isPartial === true
    // In a partial clone, git 2.29 would try to fetch the excluded blobs while it writes the index.
    writeConfig(git.gitDir, state, false)

    if (seed) borrowPacks(seed.gitDir, git.gitDir)
    if (state.ownBlobs) await storeOwnBlobs(git, tree, state.ownBlobs)
    if (packFile) await storePack(git, packFile)
    writeShallow(git.gitDir, state.shallow)
    const kept = await moveRefs(git, old, state, tagRefs)
    await writeIndex(git, state, tree)
    if (isPartial) writeConfig(git.gitDir, state, true)
    await tidyPacks(git, isPartial)

    const { tips, withheld, tags } = state
    const made = { stamp: this.task.request.history, fingerprint: await fingerprintOf(git) }
    writeRecord(git.gitDir, { ...BLANK, ...made, tips: [...tips], withheld, isPartial, tags, tagRefs, refNames })
    return kept
  }

  private gitIn(folder: string): BoxGit {
    const { agent, lock } = this.task
    return new BoxGit(folder, agent.channel.ended, () => {
      lock.touch()
      agent.beat()
    })
  }

  private async findStanding(stamp: string): Promise<"current" | "behind" | "foreign" | "noGit"> {
    const { git } = this
    if (isForeignRepository(git.folder)) return "foreign"
    const record = readRecord(git.gitDir)
    try {
      if (record.stamp === stamp) return (await fingerprintOf(git)) === record.fingerprint ? "current" : "behind"
      await git.run(["version"])
      return "behind"
    } catch (cause) {
      return codeOf(cause) === "ENOENT" ? "noGit" : "behind"
    }
  }

  private async findHeld(): Promise<HeldHistory> {
    const { twin } = this.task
    if (!isOwnRepository(this.git.folder) && twin && isOwnRepository(twin.folder)) this.seed = this.gitIn(twin.folder)
    const holder = this.seed ?? this.git
    const record = readRecord(holder.gitDir)
    this.heldTags = record.tagRefs
    return heldBy(holder, record)
  }
}
