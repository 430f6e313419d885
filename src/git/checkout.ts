import { mkdirSync } from "node:fs"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { GitError } from "../domain/errors.ts"
import { child, type RelPath, relativeTo, under } from "../domain/path.ts"
import type { SelectError } from "../domain/selection.ts"
import { lstatIfPresent } from "../fs/disk.ts"
import { onDisk } from "../fs/service.ts"
import { gitFailure } from "./process.ts"
import { asRecords, recordsOf } from "./records.ts"
import { type Repository, scratchFolder, withWorkTree } from "./repository.ts"
import { type GitSettings, withoutHooks } from "./settings.ts"

/** How a checkout may change a blob. `filter` is the user's smudge filter, `builtIn` line endings, ident or encoding. */
export type CheckoutConversion = "lfs" | "filter" | "builtIn"

/** A commit in an index and a working tree of its own, so that only the commit's attributes apply. */
export interface ScratchCheckout {
  readonly conversions: (
    files: ReadonlyArray<RelPath>,
  ) => Effect.Effect<ReadonlyMap<RelPath, CheckoutConversion>, GitError>
  /** Writes these files as git would, with pointers for LFS, and gives the folder that their paths count from. */
  readonly write: (paths: ReadonlyArray<RelPath>) => Effect.Effect<string, GitError>
}

/** Without these settings git might write beside the user's index, run their programs, download, or leave files out. */
const NO_SIDE_EFFECTS = [
  "core.splitIndex=false",
  "core.fsmonitor=",
  "core.sparseCheckout=false",
  "index.sparse=false",
  "filter.lfs.process=",
  "filter.lfs.smudge=",
  "filter.lfs.required=false",
]

type Attributes = Readonly<Record<string, string | undefined>>

const conversionOf = (attributes: Attributes, config: GitSettings): CheckoutConversion | undefined => {
  const { filter, ident, eol, text } = attributes
  if (filter === "lfs") return "lfs"
  if (filter && (config.get(`filter.${filter}.smudge`) || config.get(`filter.${filter}.process`))) return "filter"
  const wantsCrlf = eol === undefined ? config.isOn("core.autocrlf") || config.get("core.eol") === "crlf" : eol !== "lf"
  const isConverted = (wantsCrlf && text !== "unset") || ident === "set" || "working-tree-encoding" in attributes
  return isConverted ? "builtIn" : undefined
}

export const openCheckout = (
  repository: Repository,
  commit: string,
): Effect.Effect<ScratchCheckout, SelectError, Scope.Scope> =>
  Effect.gen(function* () {
    const { git, prefix, config } = repository
    const scratch = yield* scratchFolder(repository)
    const workTree = join(scratch, "tree")
    yield* onDisk(() => mkdirSync(workTree))
    const there = withWorkTree(repository, workTree)
    const run = (args: Array<string>, paths: ReadonlyArray<RelPath> = []): ReturnType<typeof git.run> =>
      git.run(workTree, args, {
        env: { ...there.env, GIT_INDEX_FILE: join(scratch, "index") },
        config: [...there.config, ...NO_SIDE_EFFECTS, ...withoutHooks(config)],
        input: asRecords(paths.map((path) => child(prefix, path))),
      })
    yield* run(["read-tree", "--no-recurse-submodules", commit])

    const conversions: ScratchCheckout["conversions"] = (files) =>
      Effect.map(run(["check-attr", "--cached", "--all", "--stdin", "-z"], files), ({ stdout }) => {
        const records = recordsOf(stdout)
        const attributes = new Map<RelPath, Attributes>()
        for (let at = 0; at + 2 < records.length; at += 3) {
          const path = relativeTo(prefix, records[at] as RelPath)
          attributes.set(path, { ...attributes.get(path), [records[at + 1] as string]: records[at + 2] })
        }
        const converted = new Map<RelPath, CheckoutConversion>()
        for (const path of files) {
          const conversion = conversionOf(attributes.get(path) ?? {}, config)
          if (conversion !== undefined) converted.set(path, conversion)
        }
        return converted
      })

    const write: ScratchCheckout["write"] = (paths) =>
      Effect.gen(function* () {
        const args = ["checkout-index", "--force", "--stdin", "-z"]
        const said = paths.length === 0 ? "" : (yield* run(args, paths)).stderr
        // When a filter that is not marked as required fails, git writes the blob as it is and exits with 0.
        if (/^error: /m.test(said)) return yield* gitFailure(repository.folder, args, said)
        return under(workTree, prefix)
      })

    return { conversions, write }
  })

/** Git LFS never treats a larger file as a pointer. */
export const MOST_POINTER_BYTES = 1024

/** Where the content that a pointer stands for is kept, once it has been downloaded. */
export interface LfsObject {
  readonly file: string
  readonly size: number
}

const POINTER = /^version https:\/\/\S+\r?\noid sha256:((\w\w)(\w\w)\w{60})\r?\nsize (\d+)\s*$/

export const lfsObjectOf = ({ commonDir, config }: Repository, pointer: string): LfsObject | undefined => {
  const [, id, first, second, size] = POINTER.exec(pointer) ?? []
  if (id === undefined) return undefined
  const file = resolve(commonDir, config.get("lfs.storage") || "lfs", `objects/${first}/${second}/${id}`)
  return { file, size: Number(size) }
}

export const isDownloaded = ({ file, size }: LfsObject): boolean => lstatIfPresent(file)?.size === size
