// Whether what a step has made in one tree would be right in another.
import { createReadStream, lstatSync } from "node:fs"
import { MB } from "../../domain/limits.ts"
import { type RelPath, TOP, under } from "../../domain/path.ts"
import { isInstallFolder } from "../../ecosystems/all.ts"
import { keyOf, lstatIfPresent, stampKey } from "../../fs/disk.ts"
import type { PlacedStep } from "./step.ts"
import type { StepTree } from "./tree.ts"

const holdsText = async (file: string, text: Buffer): Promise<boolean> => {
  let tail: Buffer = Buffer.alloc(0)
  for await (const chunk of createReadStream(file, { highWaterMark: MB }) as AsyncIterable<Buffer>) {
    const bytes = Buffer.concat([tail, chunk])
    if (bytes.includes(text)) return true
    tail = bytes.subarray(-text.length)
  }
  return false
}

/** A build that holds its tree's absolute path would lead another tree back to this one's code. Installs are repointed. */
export const namesItsTree = async (tree: StepTree, out: ReadonlyArray<RelPath>): Promise<boolean> => {
  const name = Buffer.from(tree.folder)
  for (const top of out.filter((path) => !isInstallFolder(path)))
    for (const path of await tree.filesOnDisk(top, new Set())) {
      const file = under(tree.folder, path)
      if (lstatSync(file).isFile() && (await holdsText(file, name))) return true
    }
  return false
}

/** Changes when an install's own scripts write outside `out`, as a `prepare` that builds does. A clone would lack that. */
export const stampOutside = async (tree: StepTree, step: PlacedStep): Promise<string> => {
  if (!step.readsSources) return ""
  const others = (await tree.filesOnDisk(TOP, new Set(step.out))).filter((path) => !tree.synced.has(path))
  return keyOf(others.sort().map((path) => [path, stampKey(lstatIfPresent(under(tree.folder, path)))]))
}
