// Where a checkout stands: all that decides its repository on the box, and is cheap enough to read in every sync.
import * as Effect from "effect/Effect"
import type { GitError } from "../../domain/errors.ts"
import type { RefList, RepositorySettings } from "../../domain/history.ts"
import { linesOf } from "../../fs/git-folder.ts"
import { resolveCommit, sidesOf } from "../commits.ts"
import type { Repository } from "../repository.ts"

export interface Position {
  readonly head: string | undefined
  readonly branch: string | undefined
  /** What HEAD is compared with: the default branch, here and at origin, and the baseline. Not each has a name. */
  readonly bases: ReadonlyArray<{ readonly name: string | undefined; readonly commit: string }>
  readonly symbolicRefs: RefList
  /** Each tag's name, its own id, and the id of what it leads to. */
  readonly tags: ReadonlyArray<{ readonly name: string; readonly id: string; readonly commit: string }>
  readonly settings: RepositorySettings
}

const ORIGIN = "refs/remotes/origin/"
const ORIGIN_HEAD = `${ORIGIN}HEAD`

const ask = (
  { git, folder }: Repository,
  ...args: ReadonlyArray<string>
): Effect.Effect<string | undefined, GitError> =>
  Effect.map(git.run(folder, args, { answers: [1] }), ({ stdout }) => linesOf(stdout)[0])

/** Each ref's id, and under `name^{}` what an annotated tag leads to. A repository without commits has none. */
const readRefs = ({ git, folder }: Repository): Effect.Effect<ReadonlyMap<string, string>, GitError> =>
  Effect.map(
    git.run(folder, ["show-ref", "--head", "--dereference"], { answers: [1] }),
    ({ stdout }) => new Map(linesOf(stdout).map((line) => line.split(" ").reverse() as [string, string])),
  )

const defaultBranchRefs = (
  { config }: Repository,
  refs: ReadonlyMap<string, string>,
  originHead: string | undefined,
): Array<string> =>
  [originHead?.slice(ORIGIN.length), "main", "master", config.get("init.defaultbranch")]
    .map((name) => [`refs/heads/${name}`, ORIGIN + name].filter((ref) => name && refs.has(ref)))
    .find((found) => found.length > 0) ?? []

const namedBase = (repository: Repository, revision: string): Effect.Effect<Position["bases"], GitError> =>
  Effect.gen(function* () {
    // `main...HEAD` can be asked on the box only if main is there.
    const base = sidesOf(revision)?.[0] ?? revision
    const commit = yield* resolveCommit(repository, base)
    if (commit === undefined) return []
    const name = yield* ask(repository, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", base)
    return [{ name: name && /^refs\/(heads|remotes|tags)\//.test(name) ? name : undefined, commit }]
  })

const readRepositorySettings = (repository: Repository): Effect.Effect<RepositorySettings, GitError> => {
  const { config } = repository
  const objectFormat = config.get("extensions.objectformat") === "sha256" ? "sha256" : "sha1"
  const isInput = config.get("core.autocrlf")?.toLowerCase() === "input"
  // Git abbreviates by the number of objects, and the box has fewer.
  return Effect.map(ask(repository, "rev-parse", "--short", "0".repeat(objectFormat === "sha1" ? 40 : 64)), (id) => ({
    objectFormat,
    abbrev: id?.length ?? 7,
    autocrlf: isInput ? "input" : `${config.isOn("core.autocrlf")}`,
    symlinks: config.isOn("core.symlinks", true),
  }))
}

/** With `commit`, HEAD is detached there. */
export const readPosition = (
  repository: Repository,
  commit: string | undefined,
  baseline: string | undefined,
): Effect.Effect<Position, GitError> =>
  Effect.gen(function* () {
    const [refs, branch, originHead, named, settings] = yield* Effect.all(
      [
        readRefs(repository),
        commit === undefined ? ask(repository, "symbolic-ref", "-q", "HEAD") : Effect.succeed(undefined),
        ask(repository, "symbolic-ref", "-q", ORIGIN_HEAD),
        baseline === undefined ? Effect.succeed([]) : namedBase(repository, baseline),
        readRepositorySettings(repository),
      ],
      { concurrency: "unbounded" },
    )
    const defaults = defaultBranchRefs(repository, refs, originHead)
    return {
      head: commit ?? refs.get("HEAD"),
      branch: branch?.startsWith("refs/heads/") ? branch : undefined,
      bases: [...defaults.map((name) => ({ name, commit: refs.get(name) as string })), ...named],
      symbolicRefs: originHead && defaults.includes(originHead) ? [[ORIGIN_HEAD, originHead]] : [],
      tags: [...refs]
        .filter(([name]) => name.startsWith("refs/tags/") && !name.endsWith("^{}"))
        .map(([name, id]) => ({ name, id, commit: refs.get(`${name}^{}`) ?? id })),
      settings,
    }
  })
