import { createHash } from "node:crypto"
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { FsError, GitError } from "../../domain/errors.ts"
import type { RepositorySettings } from "../../domain/history.ts"
import { asLines, formatConfig, linesOf, makeGitFolder, readShallow, writeShallow } from "../../fs/git-folder.ts"
import { onDisk } from "../../fs/service.ts"
import type { GitOptions } from "../process.ts"
import { type Repository, scratchFolder } from "../repository.ts"

const objectId = ({ objectFormat }: RepositorySettings, type: string, bytes: Buffer): string =>
  createHash(objectFormat).update(`${type} ${bytes.length}\0`).update(bytes).digest("hex")

export const blobId = (settings: RepositorySettings, bytes: Buffer): string => objectId(settings, "blob", bytes)

export const emptyTreeId = (settings: RepositorySettings): string => objectId(settings, "tree", Buffer.alloc(0))

/**
 * A scratch repository that reads the user's objects. Nothing is written in the user's own, and its hooks, grafts and
 * replacements play no part.
 */
export class Workshop {
  readonly options: GitOptions
  /** Where the user's repository is itself cut off. */
  readonly ownShallow: ReadonlySet<string>

  constructor(
    readonly repository: Repository,
    readonly folder: string,
    settings: RepositorySettings,
  ) {
    this.options = { env: { GIT_DIR: folder, GIT_CONFIG_GLOBAL: "/dev/null" }, config: ["core.hooksPath=/dev/null"] }
    this.ownShallow = new Set(readShallow(repository.commonDir))
    makeGitFolder(folder)
    mkdirSync(`${folder}/borrowed`)
    // The list of alternates has a path to a line, and a folder's name may hold a newline.
    symlinkSync(`${repository.commonDir}/objects`, `${folder}/borrowed/objects`)
    writeFileSync(`${folder}/objects/info/alternates`, "../borrowed/objects\n")
    writeFileSync(`${folder}/config`, `${formatConfig(settings.objectFormat)}[core]\n\tbare = true\n`)
    writeShallow(folder, [...this.ownShallow])
  }

  run(
    args: ReadonlyArray<string>,
    input: string | Buffer = "",
    answers: ReadonlyArray<number> = [],
  ): Effect.Effect<Buffer, GitError> {
    return Effect.map(
      this.repository.git.run(this.folder, args, { ...this.options, input, answers }),
      ({ stdout }) => stdout,
    )
  }

  /** `rev-list` for these revisions, by lines. */
  list(flags: ReadonlyArray<string>, revisions: Iterable<string>): Effect.Effect<Array<string>, GitError> {
    return Effect.map(this.run(["rev-list", ...flags, "--stdin"], asLines(revisions)), linesOf)
  }

  /** Does the work as if these commits had no parents. */
  cutAt<A, E>(commits: ReadonlyArray<string>, work: Effect.Effect<A, E>): Effect.Effect<A, E | FsError> {
    const cut = (more: ReadonlyArray<string>): Effect.Effect<void, FsError> =>
      onDisk(() => writeShallow(this.folder, [...this.ownShallow, ...more]))
    return Effect.zipLeft(Effect.andThen(cut(commits), work), cut([]))
  }
}

export const openWorkshop = (
  repository: Repository,
  settings: RepositorySettings,
): Effect.Effect<Workshop, FsError, Scope.Scope> =>
  Effect.flatMap(scratchFolder(repository), (folder) => onDisk(() => new Workshop(repository, folder, settings)))
