import { readFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import { type Entry, isExecutable, LINK, UNREAD } from "../../domain/entry.ts"
import { MB } from "../../domain/limits.ts"
import { enclosing, type RelPath, TOP, under } from "../../domain/path.ts"
import type { Selection } from "../../domain/selection.ts"
import type { Tree } from "../../domain/tree.ts"
import { ifPresent } from "../../fs/disk.ts"
import { inSlices } from "../../fs/service.ts"
import { guessCleaning } from "../../git/attributes.ts"
import type { IndexEntry } from "../../git/index-file.ts"
import { isSha1, spellOut } from "../../git/records.ts"
import { readStatus, type StagedChanges } from "../../git/worktree.ts"
import type { Draft, OwningRepository } from "./draft.ts"
import type { IndexChange } from "./follow-index.ts"

const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"

/** Past this, asking git is cheaper than looking for carriage returns. */
const MOST_FILES_READ = 64

const isAsInIndex = (entry: Entry, tracked: IndexEntry | undefined): boolean =>
  tracked !== undefined &&
  tracked.state === "plain" &&
  tracked.id === entry.hash &&
  tracked.kind === (entry.mode === LINK ? "link" : isExecutable(entry) ? "executable" : "file")

export interface Uncommitted {
  readonly in: Selection["uncommitted"]
  /** Has what a change to the index can touch judged again, and nothing else. */
  readonly follow: (change: IndexChange) => Effect.Effect<void>
}

/** Says what `git status` would from the scan's hashes, and asks git only where those cannot tell. */
export const uncommittedOf = (draft: Draft, stagedAtFirst: StagedChanges): Uncommitted => {
  const { repository, index } = draft.owners.get(TOP) as Required<OwningRepository>
  const cleaningOf = guessCleaning(repository)
  const codes = new Map<RelPath, ReadonlyArray<string>>()
  const outdated = new Set<RelPath>()
  let staged = stagedAtFirst
  let previous: Tree | undefined
  let filesRead = 0

  const isHashAsGitWouldStore = (path: RelPath, entry: Entry): boolean => {
    const cleaning = entry.mode === LINK ? "nothing" : cleaningOf(path)
    if (cleaning !== "lineEndings") return cleaning === "nothing"
    if (entry.size > MB || ++filesRead > MOST_FILES_READ) return false
    return ifPresent(() => readFileSync(under(draft.folder, path)))?.includes("\r") === false
  }

  /** The second letter of a tracked file's code, if that is certain. */
  const changeTo = (path: RelPath, tracked: IndexEntry, entry: Entry | undefined): string | undefined => {
    if (tracked.state === "conflicted" || tracked.kind === "submodule" || !isSha1(tracked.id)) return undefined
    if (tracked.state !== "plain") return draft.hiddenFiles.has(path) ? " " : undefined
    // The index shows a file from `git add --intent-to-add` as an empty one.
    if (tracked.id === EMPTY_BLOB && staged.has(path)) return undefined
    if (entry === undefined) return "D"
    if (entry.hash === UNREAD) return undefined
    if ((entry.mode === LINK) !== (tracked.kind === "link"))
      return repository.config.isOn("core.symlinks", true) ? "T" : undefined
    if (entry.mode !== LINK && isExecutable(entry) !== (tracked.kind === "executable")) return "M"
    return entry.hash === tracked.id ? " " : isHashAsGitWouldStore(path, entry) ? "M" : undefined
  }

  const codesOf = (path: RelPath, entry: Entry | undefined): Array<string> | undefined => {
    const tracked = index.entries.get(path)
    const first = staged.get(path) ?? " "
    if (draft.exclusion.ruleFor(path, tracked?.kind === "submodule") !== undefined) return []
    if (tracked === undefined) {
      if (entry !== undefined && draft.includesIgnored) return undefined
      return [
        ...(first === " " ? [] : [`${first} `]),
        ...(entry === undefined || draft.included.has(path) ? [] : ["??"]),
      ]
    }
    const second = changeTo(path, tracked, entry)
    return second === undefined ? undefined : first + second === "  " ? [] : [first + second]
  }

  const pathsToJudge = (scanned: Tree): Iterable<RelPath> => {
    if (previous !== undefined) return [...previous.changesTo(scanned).keys(), ...outdated]
    let trackedFound = 0
    const changed = scanned.pathsWhere((entry, path) => {
      const tracked = index.entries.get(path)
      if (tracked !== undefined) trackedFound++
      return !isAsInIndex(entry, tracked)
    })
    const gone =
      trackedFound === index.entries.size ? [] : [...index.entries.keys()].filter((path) => !scanned.has(path))
    return [...changed, ...gone, ...staged.keys()]
  }

  const update = (scanned: Tree): ReturnType<Selection["uncommitted"]> =>
    Effect.gen(function* () {
      const judged = new Map<RelPath, ReadonlyArray<string> | undefined>()
      filesRead = 0
      yield* inSlices(async (slices) => {
        for (const changed of pathsToJudge(scanned)) {
          const path = enclosing(changed, index.submodules) ?? changed
          if (!judged.has(path)) judged.set(path, codesOf(path, scanned.get(path)))
          if (slices.isOver()) await slices.pause()
        }
      })
      const doubtful = [...judged.keys()].filter((path) => judged.get(path) === undefined)
      const status = doubtful.length === 0 ? undefined : yield* readStatus(repository, doubtful)
      for (const [path, known] of judged) {
        const found = known ?? status?.get(path) ?? []
        if (found.length === 0) codes.delete(path)
        else codes.set(path, found)
      }
      previous = scanned
      outdated.clear()
      return [...codes.keys()]
        .sort()
        .flatMap((path) => codes.get(path)?.map((code) => `${code} ${spellOut(path)}`) ?? [])
    })

  const follow = (change: IndexChange): void => {
    staged = change.staged
    for (const path of [...change.paths, ...staged.keys(), ...codes.keys()]) outdated.add(path)
  }

  const inTurn = Effect.unsafeMakeSemaphore(1).withPermits(1)
  return { in: (scanned) => inTurn(update(scanned)), follow: (change) => inTurn(Effect.sync(() => follow(change))) }
}
