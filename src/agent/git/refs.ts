import type { RefList, RepositoryState } from "../../domain/history.ts"
import { writeWhole } from "../../fs/disk.ts"
import { asLines, linesOf } from "../../fs/git-folder.ts"
import type { BoxGit } from "./box-git.ts"
import { type RepositoryRecord, readRecord } from "./record.ts"

const KEPT = "boxsync-kept/"

const readRefs = async (git: BoxGit): Promise<Map<string, string>> =>
  new Map(
    linesOf(await git.run(["show-ref", "--head"], "", [1])).map(
      (line) => line.split(" ").reverse() as [string, string],
    ),
  )

const change = async (git: BoxGit, commands: ReadonlyArray<string>): Promise<unknown> =>
  commands.length > 0 && git.run(["update-ref", "--no-deref", "--stdin"], asLines(commands))

/** Puts a branch on each commit that was made on the box and that only refs which are about to move lead to. */
const keepBoxCommits = async (
  git: BoxGit,
  moving: ReadonlyArray<string>,
  safe: ReadonlyArray<string>,
): Promise<Array<string>> => {
  const known = new Set(safe)
  const unknown = moving.filter((id) => !known.has(id))
  if (unknown.length === 0) return []
  const walk = asLines([...unknown, ...safe.map((id) => `^${id}`)])
  const rows = linesOf(await git.run(["rev-list", "--parents", "--ignore-missing", "--stdin"], walk)).map((line) =>
    line.split(" "),
  )
  const parents = new Set(rows.flatMap((row) => row.slice(1)))
  const kept = rows.flatMap(([id = ""]) => (parents.has(id) ? [] : { id, name: KEPT + id.slice(0, 12) }))
  await change(
    git,
    kept.map(({ id, name }) => `update refs/heads/${name} ${id}`),
  )
  return kept.map(({ name }) => name)
}

/** Whether any ref leads to a commit that no sync sent. A repository that git cannot read may have one. */
export const hasBoxCommits = (git: BoxGit): Promise<boolean> => {
  const { tips, tagRefs } = readRecord(git.gitDir)
  const sent = asLines([...tips, ...tagRefs.map(([, id]) => id)].map((id) => `^${id}`))
  return git.run(["rev-list", "--max-count=1", "--all", "--stdin"], sent).then(
    (found) => found.length > 0,
    () => true,
  )
}

/** Sets HEAD and the refs. Gives the branches that it made for commits which would have been lost. */
export const moveRefs = async (
  git: BoxGit,
  old: RepositoryRecord,
  state: RepositoryState,
  tagRefs: RefList,
): Promise<Array<string>> => {
  const now = await readRefs(git)
  const wanted = new Map([...state.branches, ...tagRefs])
  const symbolic = new Map(state.symbolicRefs)
  const ours = new Set([
    ...old.refNames,
    ...wanted.keys(),
    ...symbolic.keys(),
    ...(state.branch === undefined ? [] : [state.branch]),
  ])
  const idsOf = (isMoving: boolean): Array<string> =>
    [...now].flatMap(([name, id]) => ((name === "HEAD" || ours.has(name)) === isMoving ? id : []))
  const sent = [...old.tips, ...old.tagRefs.map(([, id]) => id), ...state.tips]
  const kept = await keepBoxCommits(git, idsOf(true), [...sent, ...idsOf(false)])

  // Deleting comes first, since `fix` cannot exist beside `fix/login`.
  const gone = [...ours].filter((name) => now.has(name) && !wanted.has(name) && !symbolic.has(name))
  await change(
    git,
    gone.map((name) => `delete ${name}`),
  )
  await change(
    git,
    [...wanted].flatMap(([name, id]) => (now.get(name) === id ? [] : `update ${name} ${id}`)),
  )
  for (const [name, target] of symbolic) await git.run(["symbolic-ref", name, target])
  writeWhole(`${git.gitDir}/HEAD`, `${state.branch === undefined ? state.head : `ref: ${state.branch}`}\n`, 0o644)
  return kept
}
