import type { RepositoryState } from "../../domain/history.ts"
import type { RelPath } from "../../domain/path.ts"
import type { Tree } from "../../domain/tree.ts"
import { asRawRecords } from "../../fs/git-folder.ts"
import type { BoxGit } from "./box-git.ts"

/** Each byte is one character, so that any name goes back to git as it came. */
const rawRecordsOf = (output: Buffer): Array<string> => output.toString("latin1").split("\0").slice(0, -1)

const rawInput = (records: ReadonlyArray<string>): Buffer =>
  Buffer.from(records.map((record) => `${record}\0`).join(""), "latin1")

const mark = async (git: BoxGit, flag: string, paths: Buffer): Promise<unknown> =>
  paths.length > 0 && git.run(["update-index", flag, "-z", "--stdin"], paths)

const clearMarks = async (git: BoxGit): Promise<void> => {
  const tagged = rawRecordsOf(await git.run(["ls-files", "-z", "-v"]))
  const paths = rawInput(tagged.flatMap((record) => (record.startsWith("H") ? [] : record.slice(2))))
  for (const flag of ["--no-skip-worktree", "--no-assume-unchanged"]) await mark(git, flag, paths)
}

/** The box has no filters, so it would call each LFS file changed. */
const trustFiltered = async (git: BoxGit, edited: ReadonlyArray<string>): Promise<void> => {
  const filtered = rawRecordsOf(await git.run(["ls-files", "-z", "--", ".", ":(exclude,attr:!filter)"]))
  const changed = new Set(rawRecordsOf(asRawRecords(edited)))
  await mark(git, "--assume-unchanged", rawInput(filtered.filter((path) => !changed.has(path))))
}

/** Makes the index what it is in the checkout. It changes no file, and keeps what git knows of those that are the same. */
export const writeIndex = async (git: BoxGit, { head, index }: RepositoryState, tree: Tree): Promise<void> => {
  await git.run(head === undefined ? ["read-tree", "--empty"] : ["read-tree", "--reset", "-i", head])
  await clearMarks(git)
  const rows = index.rows.map(([mode, id, stage, path]) => `${mode} ${id} ${stage}\t${path}`)
  if (rows.length > 0) await git.run(["update-index", "-z", "--index-info"], asRawRecords(rows))
  const announced = asRawRecords(
    index.intentToAdd.filter((path) => tree.has(path as RelPath)).map((path) => `:(literal)${path}`),
  )
  const add = ["add", "-N", "-f", "--pathspec-from-file=-", "--pathspec-file-nul"]
  if (announced.length > 0) await git.run(add, announced)
  await mark(git, "--skip-worktree", asRawRecords(index.skipWorktree))
  await mark(git, "--assume-unchanged", asRawRecords(index.assumeUnchanged))
  if (index.editedFiltered) await trustFiltered(git, index.editedFiltered)
  await git.run(["update-index", "-q", "--unmerged", "--refresh"], "", [1])
}
