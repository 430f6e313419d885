import * as Effect from "effect/Effect"
import { refuse } from "../../domain/errors.ts"
import { foldersOf, isWithin, type RelPath, TOP, under } from "../../domain/path.ts"
import { lstatIfPresent } from "../../fs/disk.ts"
import { onDisk } from "../../fs/service.ts"
import { listHead } from "../../git/tree.ts"
import type { Picked } from "./pick.ts"
import type { Picking } from "./picks.ts"
import type { Bar } from "./rules.ts"

// What became of the paths in `alsoPaths` that gave no file.

const refusePath = ({ asked }: Picked, path: RelPath, fault: string): Picking<never> =>
  refuse("alsoPaths", `${asked.terms.set({ alsoPaths: [path] })} ${fault}`)

/** Those that neither the disk nor git knows. One that the disk has, but that cannot be sent, is refused. */
export const findUnknown = (picked: Picked): Picking<Array<RelPath>> =>
  Effect.gen(function* () {
    const { picks, rules, commit } = picked
    const [special] = yield* picks.inScope("special")
    if (special !== undefined)
      return yield* refusePath(picked, special, "is neither a folder, a file nor a link. Leave it out.")
    const isKnown = (path: RelPath): boolean => rules.tracks(path) || commit.replaced.some((old) => isWithin(old, path))
    const absent = (yield* picks.inScope("absent")).filter((path) => !isKnown(path))
    const repository = picks.owners.get(TOP)?.repository
    const items = repository === undefined || absent.length === 0 ? [] : yield* listHead(repository, absent)
    const inHead = new Set(items.flatMap(({ path }) => [...foldersOf(path), path]))
    const unknown = absent.filter((path) => !inHead.has(path))
    for (const path of unknown) {
      const link = picks.ground.linkAbove(path)
      if (link === undefined || (yield* onDisk(() => lstatIfPresent(under(picks.folder, path)))) === undefined) continue
      const cure = `Name ${link} to send the link, or the place that it points to.`
      return yield* refusePath(picked, path, `lies beyond the link ${link}, and links are never followed. ${cure}`)
    }
    return unknown
  })

/** The folders that stay home whole, although they are named, each with what keeps it there. */
export const findBarredFolders = ({ picks, rules }: Picked): Picking<Array<[RelPath, Bar]>> =>
  Effect.gen(function* () {
    if (picks.includesIgnored) return []
    const untracked = (yield* picks.inScope("folder")).filter(
      (path) => path !== TOP && rules.ownerOf(path) === TOP && !rules.tracks(path),
    )
    return [...(yield* rules.bars(untracked.map((path) => ({ path, isFolder: true }))))]
  })
