import { readFileSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { GitError } from "../domain/errors.ts"
import type { RelPath } from "../domain/path.ts"
import { LITERAL } from "./process.ts"
import { type GitFileKind, kindAt, pathspecs, recordsOf } from "./records.ts"
import type { Repository } from "./repository.ts"
import { withoutHooks } from "./settings.ts"

const verify = ({ git, folder }: Repository, name: string): Effect.Effect<string | undefined, GitError> =>
  Effect.map(
    // A branch without an upstream, or a reflog that is too short, is fatal even when git is asked to be quiet.
    git.run(folder, ["rev-parse", "--verify", "-q", "--end-of-options", name], {
      answers: name.includes("@{") ? [1, 128] : [1],
    }),
    // `^HEAD` passes git's check, and prints `^<id>`.
    ({ code, stdout }) => (code === 0 ? /^([0-9a-f]{40,64})\n$/.exec(stdout.toString())?.[1] : undefined),
  )

/** The two sides of `A...B`. A side that is left out is HEAD. */
export const sidesOf = (revision: string): Array<string> | undefined =>
  /^([^:{]*?(?:\{[^}]*\}[^:{]*?)*)\.\.\.(.*)$/
    .exec(revision)
    ?.slice(1)
    .map((side) => side || "HEAD")

const mergeBase = (repository: Repository, sides: ReadonlyArray<string>): Effect.Effect<string | undefined, GitError> =>
  Effect.gen(function* () {
    const ids = yield* Effect.forEach(sides, (side) => verify(repository, `${side}^{commit}`), { concurrency: 2 })
    if (!ids.every((id) => id !== undefined)) return undefined
    const { stdout } = yield* repository.git.run(repository.folder, ["merge-base", ...ids], { answers: [1] })
    return stdout.toString().trim() || undefined
  })

/** How many commits the one with this id holds that the revision `head` lacks. */
export const commitsAhead = (repository: Repository, id: string, head: string): Effect.Effect<number, GitError> =>
  Effect.gen(function* () {
    const headId = yield* resolveCommit(repository, head)
    if (headId === undefined || headId === id) return 0
    const { stdout } = yield* repository.git.run(repository.folder, ["rev-list", "--count", `${headId}..${id}`, "--"])
    return Number(stdout.toString())
  })

/** The full id of the commit that `revision` means, if there is one. `A...B` means their merge base. */
export const resolveCommit = (repository: Repository, revision: string): Effect.Effect<string | undefined, GitError> =>
  Effect.gen(function* () {
    const sides = sidesOf(revision)
    if (sides !== undefined) return yield* mergeBase(repository, sides)
    // In `:/text` a suffix would be read as part of the text.
    const name = revision.startsWith(":") ? yield* verify(repository, revision) : revision
    return name === undefined ? undefined : yield* verify(repository, `${name}^{commit}`)
  })

const MOST_SYMBOLIC_STEPS = 5

const symbolicTarget = (file: string): string | undefined => {
  try {
    return /^ref: (.+)/.exec(readFileSync(file, "utf8"))?.[1]
  } catch {
    // Most of the places where a name could be hold nothing, or a folder.
    return undefined
  }
}

const refFiles = (repository: Repository, ref: string, steps: number): Array<string> =>
  [...new Set([repository.gitDir, repository.commonDir])].flatMap((folder) => {
    const file = join(folder, ref)
    const target = steps > 0 ? symbolicTarget(file) : undefined
    return [file, ...(target === undefined ? [] : refFiles(repository, target, steps - 1))]
  })

/** A ref or an id, then perhaps `~1` or `^2`. Another worktree's refs lie elsewhere. */
const PLAIN_REVISION = /^(?!main-worktree\/|worktrees\/)([^\s~^:@]+)([~^][~^\d]*)?$/

/** Where all refs may be stored, and what gives a commit other parents or other content. */
const HISTORY_FILES = ["packed-refs", "reftable/tables.list", "refs/replace/", "info/grafts", "shallow"]

/**
 * The files that decide what `revision` means. Gives nothing if only git can tell, as for `@{yesterday}` and `:/text`,
 * or where refs are stored in an unknown way.
 */
export const revisionFiles = (repository: Repository, revision: string): Array<string> | undefined => {
  const ofSides = sidesOf(revision)?.map((side) => revisionFiles(repository, side))
  if (ofSides !== undefined) return ofSides.every((files) => files !== undefined) ? ofSides.flat() : undefined
  const name = PLAIN_REVISION.exec(revision)?.[1]
  const storage = repository.config.get("extensions.refstorage") ?? "files"
  if (name === undefined || (storage !== "files" && storage !== "reftable")) return undefined
  const spaces = ["", "refs/", "refs/tags/", "refs/heads/", "refs/remotes/"]
  const refs = name === "HEAD" ? [name] : [...spaces.map((space) => space + name), `refs/remotes/${name}/HEAD`]
  return [
    ...refs.flatMap((ref) => refFiles(repository, ref, MOST_SYMBOLIC_STEPS)),
    ...HISTORY_FILES.flatMap((file) => refFiles(repository, file, 0)),
  ]
}

/** What `git replace` has put in place of other objects, by the id of each. */
export const readReplacements = ({ git, folder }: Repository): Effect.Effect<ReadonlyMap<string, string>, GitError> =>
  Effect.map(
    git.run(folder, ["for-each-ref", "--format=%(refname:lstrip=-1) %(objectname)", "refs/replace/"]),
    ({ stdout }) =>
      new Map([...stdout.toString().matchAll(/^(\w+) (\w+)$/gm)].map(([, id, by]) => [id, by] as [string, string])),
  )

export interface TreeItem {
  /** As git printed it: a hand-made tree can hold any name. */
  readonly path: RelPath
  readonly kind: GitFileKind
  readonly id: string
}

/** Has a partial clone fetch, all at once, the objects that it lacks of these commits or trees: one on each line. */
export const fetchLacking = ({ git, folder, config }: Repository, revisions: string): Effect.Effect<void, GitError> =>
  Effect.gen(function* () {
    const promisor = config.matching(/^remote\..+\.promisor$/).find(([key]) => config.isOn(key))?.[0]
    const remote = promisor?.slice("remote.".length, -".promisor".length) ?? config.get("extensions.partialclone")
    if (remote === undefined) return
    const list = ["rev-list", "--objects", "--no-object-names", "--missing=print", "--no-walk", "--stdin"]
    // The commit may lack the folder. Any other trouble shows again when the tree is listed.
    const { stdout } = yield* git.run(folder, list, { input: revisions, answers: [128] })
    const missing = stdout.toString().match(/(?<=^\?)\w+\n/gm)
    if (missing === null) return
    const quietly = ["--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--no-auto-gc"]
    yield* git.run(folder, ["fetch", ...quietly, "--filter=blob:none", "--stdin", "--", remote], {
      input: missing.join(""),
      config: ["fetch.negotiationAlgorithm=noop", ...withoutHooks(config)],
    })
  })

/** In a partial clone, git would fetch each missing blob by itself. */
export const fetchMissing = (repository: Repository, commit: string): Effect.Effect<void, GitError> =>
  fetchLacking(repository, `${commit}:${repository.prefix}\n`)

/** A commit's files, links and submodules from the repository's folder down: at least those `within` these paths. */
export const listTree = (
  { git, folder }: Repository,
  commit: string,
  within: ReadonlyArray<RelPath> = [],
): Effect.Effect<Array<TreeItem>, GitError> =>
  Effect.map(
    git.run(folder, ["ls-tree", "-r", "-z", commit, ...pathspecs(within)], { env: LITERAL, listsFiles: true }),
    ({ stdout }) =>
      // Each record is `100644 blob <id>\t<path>`.
      recordsOf(stdout).map((record) => {
        const tab = record.indexOf("\t")
        const id = record.slice(record.lastIndexOf(" ", tab) + 1, tab)
        return { path: record.slice(tab + 1) as RelPath, kind: kindAt(record, 0), id }
      }),
  )

/** The size of each item's blob. */
export const readSizes = (
  { git, folder }: Repository,
  items: ReadonlyArray<TreeItem>,
): Effect.Effect<Array<number>, GitError> =>
  Effect.gen(function* () {
    const input = items.map(({ id }) => `${id}\n`).join("")
    const { stdout } = yield* git.run(folder, ["cat-file", "--batch-check=%(objectsize)", "--buffer"], { input })
    const sizes = stdout.toString().split("\n", items.length).map(Number)
    const lost = items[sizes.findIndex(Number.isNaN)]
    if (lost === undefined) return sizes
    return yield* new GitError({ message: `git has lost the content of ${lost.path}. Run git fsck in ${folder}.` })
  })

/** As `listTree` for HEAD, which has nothing before the first commit. */
export const listHead = (
  repository: Repository,
  within: ReadonlyArray<RelPath>,
): Effect.Effect<Array<TreeItem>, GitError> =>
  Effect.flatMap(resolveCommit(repository, "HEAD"), (head) =>
    head === undefined ? Effect.succeed([]) : listTree(repository, head, within),
  )
