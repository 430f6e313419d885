// Takes over what the first releases cloned into a baseline, which has no inventory.
import * as v from "valibot"
import { type RelPath, under } from "../../domain/path.ts"
import { keyOf, lstatIfPresent, quietly, readTextIfPresent, stampKey } from "../../fs/disk.ts"
import { unshare } from "./clone.ts"
import { listPaths } from "./inventory.ts"
import { changeMade, readMade, type WalkedTree } from "./made.ts"

const Copies = v.object({
  version: v.literal(1),
  copies: v.array(v.tuple([v.string(), v.object({ clone: v.string() })])),
})

/** Whether this is a file that was cloned then, and that nobody has edited since. */
export const isOldCopy = ({ folder, stateFolder }: WalkedTree, path: RelPath): boolean => {
  const stored = quietly(() => v.parse(Copies, JSON.parse(readTextIfPresent(`${stateFolder}/copies.json`) ?? "")))
  return new Map(stored?.copies).get(path)?.clone === stampKey(lstatIfPresent(under(folder, path)))
}

/** An install was cloned by hard links then, through which a patch in the baseline would reach dest. It is done once. */
export const unshareOldClone = async (tree: WalkedTree, path: RelPath): Promise<void> => {
  const id = keyOf("unshared", path)
  if (readMade(tree).some((made) => made.id === id)) return
  const survey = { folder: tree.folder, slices: tree.slices, tops: [path], skips: () => false }
  await listPaths(survey, (file, stats) => stats.isFile() && stats.nlink > 1 && unshare(file))
  changeMade(tree, (all) => [...all, { id, key: "", out: [] }])
}
