import * as Effect from "effect/Effect"
import { CLOSED_FOLDER, type Entry } from "../../domain/entry.ts"
import { foldersOf, type RelPath, relativeTo, under } from "../../domain/path.ts"
import { shellLine } from "../../domain/text.ts"
import { onDisk } from "../../fs/service.ts"
import { isDownloaded } from "../../git/lfs.ts"
import { findSubmodule, outerAttributeFiles } from "../../git/repository.ts"
import { resolveCommit } from "../../git/revision.ts"
import { listHead } from "../../git/tree.ts"
import { cachedCommitFiles } from "./commit-cache.ts"
import type { CommitAt, CommitFiles } from "./commit-files.ts"
import { checkCount, type Picking, type Picks } from "./picks.ts"

export type Part = CommitAt & { readonly files: CommitFiles }

const whyNotCheckedOut = ({ repository, commit }: CommitAt, submodule: RelPath): Picking<string> =>
  Effect.map(listHead(repository, [submodule]), (items) => {
    const update = "git submodule update --init --recursive"
    return items.some(({ path, kind }) => path === submodule && kind === "submodule")
      ? `It is not initialised. Run ${update} ${shellLine(["--", submodule])} in ${repository.folder}.`
      : `HEAD has no submodule there. Check out commit ${commit} of ${repository.top} in a worktree, run ${update} there, and sync that.`
  })

/** What a commit gives a selection: everything that the paths from the disk do not replace. */
export class CommitPicks {
  readonly entries = new Map<RelPath, Entry>()
  readonly parts: Array<Part> = []
  /** The files that gave way to the disk's. */
  readonly replaced: Array<RelPath> = []
  readonly lfsPointers: Array<RelPath> = []
  readonly submodules: Array<{ readonly path: RelPath; readonly commit: string }> = []
  readonly submodulesMissing: Array<{ readonly path: RelPath; readonly reason: string }> = []
  readonly submodulesLeftEmpty: Array<RelPath> = []

  constructor(
    private readonly picks: Picks,
    private readonly wantsSubmodules: boolean,
  ) {}

  add(source: CommitAt): Picking<void> {
    return Effect.gen(this, function* () {
      const { picks } = this
      picks.addOwner(source.at, source.repository)
      picks.premises.willRead(outerAttributeFiles(source.repository))
      const files = yield* cachedCommitFiles(source, picks.exclusion)
      this.parts.push({ ...source, files })
      yield* onDisk(() => this.take(files))
      const submodules = files.submodules.filter(({ path }) => !picks.covers(path))
      yield* Effect.forEach(submodules, ({ path, commit }) => this.addSubmodule(source, path, commit), {
        concurrency: 4,
      })
    })
  }

  private take({ paths, entries, excluded, lfs }: CommitFiles): void {
    const { picks } = this
    for (let position = 0; position < paths.length; position++)
      this.put(paths[position] as RelPath, entries[position] as Entry)
    checkCount(this.entries.size)
    for (const path of excluded) if (!picks.covers(path as RelPath)) picks.excluded.add(path)
    for (const { path, object, isDownloaded: hasContent } of lfs) {
      picks.premises.require(() => isDownloaded(object) === hasContent)
      if (!hasContent && this.entries.has(path)) this.lfsPointers.push(path)
    }
  }

  private givesWay(path: RelPath): boolean {
    const { picks } = this
    if (picks.scope.size === 0) return false
    // What the commit has as a file may now be a folder on the way to a named path.
    if (!picks.covers(path)) return picks.named.has(path) && picks.ground.kindOf(path) === "folder"
    // Nobody deleted what a sparse checkout hides, but a file may have taken its folder's place.
    return !picks.hiddenFiles.has(path) || foldersOf(path).some((folder) => picks.ground.hasEntry(folder))
  }

  private put(path: RelPath, entry: Entry): void {
    if (this.givesWay(path)) this.replaced.push(path)
    else this.entries.set(path, entry)
  }

  private addSubmodule(parent: CommitAt, path: RelPath, commit: string): Picking<void> {
    return Effect.gen(this, function* () {
      const { picks } = this
      const close = (): Picking =>
        onDisk(() => {
          picks.closedSubmodules.add(path)
          this.put(path, CLOSED_FOLDER)
        })
      if (!this.wantsSubmodules) {
        this.submodulesLeftEmpty.push(path)
        return yield* close()
      }
      const folder = under(picks.folder, path)
      const repository = yield* findSubmodule(parent.repository.git, folder)
      if (repository !== undefined && (yield* resolveCommit(repository, commit)) !== undefined) {
        this.submodules.push({ path, commit })
        return yield* this.add({ repository, commit, at: path })
      }
      const reason =
        repository === undefined
          ? yield* whyNotCheckedOut(parent, relativeTo(parent.at, path))
          : `Its checkout lacks commit ${commit}. Run git fetch in ${folder}.`
      this.submodulesMissing.push({ path, reason })
      picks.premises.expire()
      yield* close()
    })
  }
}
