import { readlinkSync, symlinkSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname } from "node:path"
import { keyOf, quietly } from "../../fs/disk.ts"

/** What a git hook hands on to a box on the same machine. With these, git in dest would work on the user's checkout. */
const AIMS_GIT = /^GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|PREFIX)$/

/** Git splits its list of ceilings at every colon, but follows links. */
const withoutColon = (folder: string): string => {
  if (!folder.includes(":")) return folder
  const link = `${tmpdir()}/boxsync-ceiling-${keyOf(folder, process.getuid?.())}`
  quietly(() => symlinkSync(folder, link))
  if (readlinkSync(link) !== folder) throw new Error(`${link} is in the way. Remove it.`)
  return link
}

/** An environment in which git finds no repository above the root, whose edits a `git reset --hard` would destroy. */
export const fenceGit = (root: string, inherited: NodeJS.ProcessEnv, own: NodeJS.ProcessEnv): NodeJS.ProcessEnv => {
  const env = { ...Object.fromEntries(Object.entries(inherited).filter(([name]) => !AIMS_GIT.test(name))), ...own }
  const ceilings = [withoutColon(dirname(root)), env.GIT_CEILING_DIRECTORIES]
  return { ...env, GIT_CEILING_DIRECTORIES: ceilings.filter(Boolean).join(":") }
}
