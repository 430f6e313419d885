// In a clone, what led into the original's tree leads into the clone's.
import { existsSync, lstatSync, readFileSync, readlinkSync, realpathSync } from "node:fs"
import { dirname, isAbsolute, relative, resolve } from "node:path"
import { MB } from "../../domain/limits.ts"
import { mentionsOf } from "../../domain/mentions.ts"
import { foldersOf, parseRelPath, type RelPath, under } from "../../domain/path.ts"

/** The real, absolute folders of two trees. */
export interface TreePair {
  readonly from: string
  readonly to: string
}

/** Where `target` lies in a tree, also when it gets there through another link. */
const placeIn = (tree: string, target: string): RelPath | undefined => {
  try {
    return parseRelPath(relative(tree, target)) ?? parseRelPath(relative(tree, realpathSync.native(target)))
  } catch {
    return undefined
  }
}

/** The text for the clone of the link at `path`. */
export const repointedLink = ({ from, to }: TreePair, path: RelPath): string => {
  const text = readlinkSync(under(from, path))
  const target = resolve(dirname(under(from, path)), text)
  const place = placeIn(from, target)
  const wanted = place === undefined ? target : under(to, place)
  const folder = dirname(under(to, path))
  if (resolve(folder, text) === wanted) return text
  return isAbsolute(text) ? wanted : relative(folder, wanted) || "."
}

/** pnpm's scripts put the tree's own folders on `NODE_PATH`. */
const NODE_SCRIPT = /(^|\/)\.bin\/[^/]+$/
/** A Python environment names its own folder, and that of each editable install, by absolute paths. */
const VENV_POINTER = /\/(bin\/[^/]+|direct_url\.json|site-packages\/([^/]+\.(pth|egg-link)|_+editable[^/]*\.py))$/

const isInVenv = (tree: string, path: RelPath): boolean =>
  foldersOf(path).some((folder) => existsSync(`${tree}/${folder}/pyvenv.cfg`))

/** Files are read as Latin-1, which keeps every byte. */
const asRead = (text: string): string => Buffer.from(text).toString("latin1")

/** The content for the clone of the file at `path`, if that is not the original's. */
export const repointedFile = ({ from, to }: TreePair, path: RelPath): Buffer | undefined => {
  const lines = NODE_SCRIPT.test(path) ? /NODE_PATH=.*/g : VENV_POINTER.test(path) && isInVenv(from, path) && /.+/g
  if (!lines || lstatSync(under(from, path)).size > MB) return undefined
  const text = readFileSync(under(from, path), "latin1")
  const mentions = mentionsOf(asRead(from))
  const changed = text.replace(lines, (line) => line.replace(mentions, () => asRead(to)))
  return changed === text || text.includes("\0") ? undefined : Buffer.from(changed, "latin1")
}
