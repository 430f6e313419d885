import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { CLOSED_FOLDER, type Entry, FOLDER } from "../../domain/entry.ts"
import { enclosing, foldersOf, parentOf, type RelPath, relativeTo, under } from "../../domain/path.ts"
import type { ContentSource, SelectError, Selection } from "../../domain/selection.ts"
import { shellLine } from "../../domain/text.ts"
import { onDisk } from "../../fs/service.ts"
import { openBlobs } from "../../git/blobs.ts"
import { isDownloaded, openCheckout } from "../../git/checkout.ts"
import { listHead, resolveCommit, revisionFiles } from "../../git/commits.ts"
import { findSubmodule } from "../../git/repository.ts"
import { type CommitAt, type CommitFiles, cachedCommitFiles } from "./commit-files.ts"
import { checkCount, type Draft, type Selecting } from "./draft.ts"

export type CommitPart = CommitAt & { readonly files: CommitFiles }

const whyNotCheckedOut = ({ repository, commit }: CommitAt, submodule: RelPath): Selecting<string> =>
  Effect.map(listHead(repository, [submodule]), (items) => {
    const update = "git submodule update --init --recursive"
    return items.some(({ path, kind }) => path === submodule && kind === "submodule")
      ? `It is not initialised. Run ${update} ${shellLine(["--", submodule])} in ${repository.folder}.`
      : `HEAD has no submodule there. Check out commit ${commit} of ${repository.top} in a worktree, run ${update} there, and sync that.`
  })

/** What a commit gives a selection: everything that the paths from the disk do not replace. */
export class CommitDraft {
  readonly entries = new Map<RelPath, Entry>()
  readonly parts: Array<CommitPart> = []
  /** The commit's files that a named path from the disk replaces. */
  readonly replaced: Array<RelPath> = []
  readonly lfsPointers: Array<RelPath> = []
  readonly submodules: Array<{ readonly path: RelPath; readonly commit: string }> = []
  readonly submodulesMissing: Array<{ readonly path: RelPath; readonly reason: string }> = []
  readonly submodulesLeftEmpty: Array<RelPath> = []

  constructor(
    private readonly draft: Draft,
    private readonly wantsSubmodules: boolean,
  ) {}

  add(source: CommitAt): Selecting<void> {
    return Effect.gen(this, function* () {
      const { draft } = this
      draft.addOwner(source.at, source.repository)
      draft.freshness.willRead(source.repository.outerFiles.attributes)
      draft.freshness.willRead(revisionFiles(source.repository, source.commit))
      const files = yield* cachedCommitFiles(source, draft.exclusion)
      this.parts.push({ ...source, files })
      yield* onDisk(() => this.take(files))
      const submodules = files.submodules.filter(({ path }) => !draft.covers(path))
      yield* Effect.forEach(submodules, ({ path, commit }) => this.addSubmodule(source, path, commit), {
        concurrency: 4,
      })
    })
  }

  private take({ paths, entries, excluded, lfs }: CommitFiles): void {
    const { draft } = this
    for (let position = 0; position < paths.length; position++)
      this.put(paths[position] as RelPath, entries[position] as Entry)
    checkCount(this.entries.size)
    for (const path of excluded) if (!draft.covers(path as RelPath)) draft.excluded.add(path)
    for (const { path, object, isDownloaded: hasContent } of lfs) {
      draft.freshness.dependsOn(() => isDownloaded(object) === hasContent)
      if (!hasContent && this.entries.has(path)) this.lfsPointers.push(path)
    }
  }

  private isReplaced(path: RelPath): boolean {
    const { draft } = this
    if (draft.scope.size === 0) return false
    // What the commit has as a file may now be a folder on the way to a named path.
    if (!draft.covers(path)) return draft.named.has(path) && draft.disk.kindOf(path) === "folder"
    // A file that a sparse checkout hides is absent but not deleted: it stays, unless a file has replaced its folder.
    return !draft.hiddenFiles.has(path) || foldersOf(path).some((folder) => draft.disk.hasEntry(folder))
  }

  private put(path: RelPath, entry: Entry): void {
    if (this.isReplaced(path)) this.replaced.push(path)
    else this.entries.set(path, entry)
  }

  private addSubmodule(parent: CommitAt, path: RelPath, commit: string): Selecting<void> {
    return Effect.gen(this, function* () {
      const { draft } = this
      const close = (): Selecting =>
        onDisk(() => {
          draft.closedSubmodules.add(path)
          this.put(path, CLOSED_FOLDER)
        })
      if (!this.wantsSubmodules) {
        this.submodulesLeftEmpty.push(path)
        return yield* close()
      }
      const folder = under(draft.folder, path)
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
      draft.freshness.expire()
      yield* close()
    })
  }
}

type ReadContent = (path: RelPath) => ContentSource | Promise<ContentSource>

const openPart = (
  { repository, commit, at, files }: CommitPart,
  wanted: ReadonlyMap<RelPath, Entry>,
): Effect.Effect<ReadContent, SelectError, Scope.Scope> =>
  Effect.gen(function* () {
    const onDisk = new Map<RelPath, string>()
    for (const { path, object, isDownloaded } of files.lfs) if (isDownloaded) onDisk.set(path, object.file)
    const converted = files.converted.filter((path) => wanted.has(path))
    if (converted.length > 0) {
      const checkout = yield* openCheckout(repository, commit)
      const folder = yield* checkout.write(converted.map((path) => relativeTo(at, path)))
      for (const path of converted) onDisk.set(path, under(folder, relativeTo(at, path)))
    }
    const positions = new Map<RelPath, number>()
    const ids: Array<string> = []
    for (const [path, { hash }] of wanted) if (!onDisk.has(path)) positions.set(path, ids.push(hash) - 1)
    const readBlob = yield* openBlobs(repository, ids)
    return (path) => onDisk.get(path) ?? readBlob(positions.get(path) as number)
  })

/** Reads a commit's files, each from the repository or submodule that has it. */
export const sourcesOf =
  ({ parts, entries }: CommitDraft): Selection["open"] =>
  (paths) =>
    Effect.gen(function* () {
      const wanted = new Map(parts.map(({ at }) => [at, new Map<RelPath, Entry>()]))
      const partOf = (path: RelPath): RelPath => enclosing(parentOf(path), wanted) as RelPath
      for (const path of paths) {
        const entry = entries.get(path)
        if (entry !== undefined && entry.mode !== FOLDER) wanted.get(partOf(path))?.set(path, entry)
      }
      const readers = new Map<RelPath, ReadContent>()
      for (const part of parts) {
        const files = wanted.get(part.at)
        if (files?.size) readers.set(part.at, yield* openPart(part, files))
      }
      return (path) => {
        const at = partOf(path)
        if (!wanted.get(at)?.has(path)) throw new Error(`${path} was not opened`)
        return (readers.get(at) as ReadContent)(path)
      }
    })
