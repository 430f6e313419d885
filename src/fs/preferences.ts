// What the user has decided about one checkout. It lies in the user's own config, where no repository can write.
import { readFileSync, realpathSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import * as v from "valibot"
import { keyOf, quietly, readTextIfPresent, writeWhole } from "./disk.ts"
import type { Home } from "./home.ts"

const Preferences = v.object({
  version: v.literal(1),
  checkout: v.string(),
  box: v.optional(v.string()),
  include: v.optional(v.array(v.string())),
  git: v.optional(v.union([v.boolean(), v.literal("full")])),
})
export type Preferences = Omit<v.InferOutput<typeof Preferences>, "version" | "checkout">

/** `checkout` is a real, absolute folder. */
export const preferencesFile = (home: Home, checkout: string): string =>
  join(home.config, "checkouts", `${keyOf(checkout)}.json`)

/** A damaged file is an error: to pass over it would send the checkout to another box. */
export const readPreferences = (home: Home, checkout: string): Preferences => {
  const file = preferencesFile(home, checkout)
  const text = readTextIfPresent(file)
  try {
    return text === undefined ? {} : v.parse(Preferences, JSON.parse(text))
  } catch {
    throw new Error(
      `${file} is damaged, or a newer boxsync wrote it. Delete it, then repeat boxsync allow and boxsync box use in ${checkout}.`,
    )
  }
}

/** Gives the file. */
export const changePreferences = (home: Home, checkout: string, changes: Preferences): string => {
  const all = { version: 1, checkout, ...readPreferences(home, checkout), ...changes }
  writeWhole(preferencesFile(home, checkout), `${JSON.stringify(all, undefined, 2)}\n`)
  return preferencesFile(home, checkout)
}

/** For the top of a linked worktree: the `.git` that it shares, which lies in its main checkout. */
const sharedGitFolder = (folder: string): string | undefined =>
  quietly(() => {
    const gitDir = resolve(folder, readFileSync(join(folder, ".git"), "utf8").replace(/^gitdir: |\r?\n$/g, ""))
    return realpathSync.native(resolve(gitDir, readFileSync(join(gitDir, "commondir"), "utf8").trimEnd()))
  })

const innermost = (path: string, find: (folder: string) => string | undefined): string | undefined =>
  find(path) ?? (path === dirname(path) ? undefined : innermost(dirname(path), find))

/** The box of the innermost checkout that is or holds this real path. A worktree without one has its main checkout's. */
export const preferredBox = (home: Home, path: string): string | undefined => {
  const chosenFor = (folder: string): string | undefined => readPreferences(home, folder).box
  return innermost(path, (folder) => {
    const shared = sharedGitFolder(folder)
    return chosenFor(folder) ?? (shared && innermost(shared, chosenFor))
  })
}
