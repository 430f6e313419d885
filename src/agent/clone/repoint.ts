import { lstatSync, readFileSync, readlinkSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { dirname, isAbsolute, relative, resolve } from "node:path"
import { MB } from "../../domain/limits.ts"
import { mentionsOf } from "../../domain/mentions.ts"
import { parseRelPath, type RelPath, under } from "../../domain/path.ts"
import type { TreePair } from "./plan.ts"

/** Where `target` lies in dest, also when it gets there through another link. */
const placeInDest = (trees: TreePair, target: string): RelPath | undefined => {
  try {
    return parseRelPath(relative(trees.dest, target)) ?? parseRelPath(relative(trees.dest, realpathSync.native(target)))
  } catch {
    return undefined
  }
}

/** The text for the baseline's clone of the link at `path`: what led into dest leads into the baseline. */
export const repointLink = (trees: TreePair, path: RelPath): string => {
  const text = readlinkSync(under(trees.dest, path))
  const target = resolve(dirname(under(trees.dest, path)), text)
  const place = placeInDest(trees, target)
  const wanted = place === undefined ? target : under(trees.baseline, place)
  const folder = dirname(under(trees.baseline, path))
  if (resolve(folder, text) === wanted) return text
  return isAbsolute(text) ? wanted : relative(folder, wanted) || "."
}

const rewrite = (file: string, change: (text: string) => string): void => {
  const stats = lstatSync(file)
  if (stats.size > MB) return
  const text = readFileSync(file, "latin1")
  const changed = text.includes("\0") ? text : change(text)
  if (changed === text) return
  rmSync(file)
  writeFileSync(file, changed, { encoding: "latin1", mode: stats.mode & 0o777 })
}

/** Files are read as Latin-1, which keeps every byte. */
const asRead = (text: string): string => Buffer.from(text).toString("latin1")

const intoBaseline = (trees: TreePair, text: string): string =>
  text.replace(mentionsOf(asRead(trees.dest)), () => asRead(trees.baseline))

/** A Python environment names its own folder, and that of each editable install, by absolute paths. */
export const repointVenvFile = (trees: TreePair, file: string): void =>
  rewrite(file, (text) => intoBaseline(trees, text))

/** pnpm's scripts in `.bin` put dest's own folders on `NODE_PATH`, where the baseline would find dest's packages. */
export const repointScript = (trees: TreePair, file: string): void =>
  rewrite(file, (text) => text.replace(/NODE_PATH=.*/g, (line) => intoBaseline(trees, line)))
