// Ways in which a tree's own files lead to the code of another tree.
import { readdirSync, realpathSync } from "node:fs"
import { posix } from "node:path"
import { type RelPath, under } from "../../domain/path.ts"
import { NODE_MODULES } from "../../ecosystems/node/lockfiles.ts"
import { quietly } from "../../fs/disk.ts"
import { readMade } from "../prepare/made.ts"
import { Project, upwardFrom } from "./project.ts"

const linksIn = (folder: string): Array<string> =>
  (quietly(() => readdirSync(folder, { withFileTypes: true })) ?? []).flatMap((entry) => {
    const path = `${folder}/${entry.name}`
    return entry.isSymbolicLink() ? [path] : entry.name.startsWith("@") ? linksIn(path) : []
  })

/** A `node_modules` that both trees use holds its workspace packages as links into one of them. */
const linkInto = (other: string, cwd: string): string | undefined => {
  const seen = new Set<string>()
  for (const folder of upwardFrom(cwd).map((one) => posix.join(one, NODE_MODULES)))
    for (const link of linksIn(folder)) {
      const name = posix.relative(folder, link)
      const target = quietly(() => realpathSync.native(link)) ?? ""
      if (!seen.has(name) && `${target}/`.startsWith(`${other}/`) && !target.includes(`/${NODE_MODULES}/`))
        return `${link} leads to ${target}. Give each tree a ${NODE_MODULES} of its own.`
      seen.add(name)
    }
  return undefined
}

/** The first way that is found, and its cure. `cwd` is absolute. */
export const foreignCodeIn = (root: string, tree: RelPath, cwd: string, other: RelPath): string | undefined => {
  const copied = readMade(new Project(root, tree)).flatMap(({ borrowed, out }) => (borrowed ? out : []))
  const built = copied.find(
    (path) => /^(?:dist|build|out|target|\.next)$/.test(posix.basename(path)) && !path.includes(NODE_MODULES),
  )
  if (built !== undefined && quietly(() => realpathSync(`${under(root, tree)}/${built}`)))
    return `Its ${built} is a clone of what was built in dest, from other files. Build it in each tree, and do not clone it.`
  return linkInto(under(root, other), cwd)
}
