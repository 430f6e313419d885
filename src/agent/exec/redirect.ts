// A variable that leads into the checkout, or into another tree, would have a compared run use that one's code.
import { hostname } from "node:os"
import { mentionsOf } from "../../domain/mentions.ts"
import { baselineOf, CHECK_TREES, checkTreeOf, type RelPath, under } from "../../domain/path.ts"
import { ownerOf, readStatus } from "../status.ts"

/** Gives a function that makes each such path in a value mean the same place in `tree`. */
export const redirectInto = (root: string, tree: RelPath): ((value: string) => string) => {
  const status = readStatus(root, tree)
  const dest = (status && ownerOf({ dest: tree, status })) ?? tree
  const here = `${hostname()}:`
  const checkout = status?.source?.startsWith(`${here}/`) ? [status.source.slice(here.length)] : []
  const others = [dest, baselineOf(dest), ...CHECK_TREES.map((name) => checkTreeOf(dest, name))]
    .filter((other) => other !== tree)
    .map((other) => under(root, other))
  // A home folder that is itself the checkout holds the user's tools and settings too.
  const folders = [...others, ...checkout].filter((folder) => !`${root}/`.startsWith(`${folder}/`))
  return (value) =>
    folders.reduce(
      (text, folder) => (text.includes(folder) ? text.replace(mentionsOf(folder), () => under(root, tree)) : text),
      value,
    )
}
