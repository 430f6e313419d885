import {
  copyFileSync,
  createReadStream,
  linkSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  writeFileSync,
} from "node:fs"
import { type Entry, FOLDER, LINK } from "../../domain/entry.ts"
import type { OwnBlobs } from "../../domain/history.ts"
import { MB } from "../../domain/limits.ts"
import { type RelPath, under } from "../../domain/path.ts"
import type { Tree } from "../../domain/tree.ts"
import { malformed } from "../../domain/wire-error.ts"
import { ifPresent, lstatIfPresent } from "../../fs/disk.ts"
import { gitModeOf, withoutCrlf } from "../../fs/git-folder.ts"
import type { BoxGit } from "./box-git.ts"

/** Each update adds a pack or two, and past this many they are joined. */
const MOST_PACKS = 50
/** A larger file is streamed. */
const MOST_BYTES_READ = MB
const SCRATCH_REF = "refs/boxsync/files"

const packFolder = (gitDir: string): string => `${gitDir}/objects/pack`

const packsIn = (gitDir: string): Array<string> =>
  (ifPresent(() => readdirSync(packFolder(gitDir))) ?? []).flatMap((name) => /^(pack-\w+)\.idx$/.exec(name)?.[1] ?? [])

/** Packs never change, so two repositories can share them. */
export const borrowPacks = (from: string, to: string): void => {
  for (const name of packsIn(from).flatMap((pack) => [`${pack}.pack`, `${pack}.idx`])) {
    const source = `${packFolder(from)}/${name}`
    const target = `${packFolder(to)}/${name}`
    if (lstatIfPresent(target) !== undefined) continue
    try {
      linkSync(source, target)
    } catch {
      copyFileSync(source, target)
    }
  }
}

const quoted = (path: string): string => `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`

/** Input for `git fast-import` that stores the files and their tree, prints that tree's id, and leaves no ref. */
async function* importOf(
  folder: string,
  tree: Tree,
  { isAllBut, paths, crlf }: OwnBlobs,
): AsyncIterable<string | Buffer> {
  const listed = new Set(paths)
  const converted = new Set(crlf)
  const files: ReadonlyArray<RelPath> = isAllBut
    ? tree.pathsWhere(({ mode }, path) => mode !== FOLDER && !listed.has(path))
    : paths
  yield `commit ${SCRATCH_REF}\ncommitter boxsync <> 0 +0000\ndata 0\n`
  for (const path of files) {
    const entry = tree.get(path) as Entry
    const file = under(folder, path)
    const start = (size: number): string => `M ${gitModeOf(entry)} inline ${quoted(path)}\ndata ${size}\n`
    if (entry.size > MOST_BYTES_READ && !converted.has(path)) {
      yield start(entry.size)
      yield* createReadStream(file, { end: entry.size - 1 })
      continue
    }
    const bytes = entry.mode === LINK ? readlinkSync(file, "buffer") : readFileSync(file)
    const blob = converted.has(path) ? withoutCrlf(bytes) : bytes
    yield Buffer.concat([Buffer.from(start(blob.length)), blob])
  }
  yield `ls ""\n\nreset ${SCRATCH_REF}\n\ndone\n`
}

/** Makes blobs of synced files. */
export const storeOwnBlobs = async (git: BoxGit, tree: Tree, own: OwnBlobs): Promise<void> => {
  if (own.paths.some((path) => !tree.has(path))) throw malformed("a blob of a file that is not selected")
  const said = await git.run(["fast-import", "--quiet", "--done", "--depth=0"], importOf(git.folder, tree, own))
  if (!said.includes(own.tree)) throw new Error(`A file in ${git.folder} changed on the box while git was reading it.`)
}

export const storePack = (git: BoxGit, file: string): Promise<Buffer> =>
  git.run(["index-pack", "--stdin", "--fix-thin"], createReadStream(file))

/** Where excluded blobs are missing, git must take the repository for a partial clone, or it would call it damaged. */
export const tidyPacks = async (git: BoxGit, isPartial: boolean): Promise<void> => {
  const packs = packsIn(git.gitDir)
  if (isPartial) for (const pack of packs) writeFileSync(`${packFolder(git.gitDir)}/${pack}.promisor`, "")
  if (packs.length > MOST_PACKS) await git.run(["repack", "-a", "-d", "-q", "-n", "--keep-unreachable"])
}
