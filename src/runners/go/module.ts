import { basename, dirname, join, relative } from "node:path"
import { sourceOf } from "../wrapped/source.ts"

export const importPathOf = (folder: string): string => {
  for (let top = folder; top !== "/"; top = dirname(top)) {
    const module = /^\s*module\s+(?:\(\s*)?"?([^\s"]+)/m.exec(sourceOf(join(top, "go.mod")))?.[1]
    if (module !== undefined) return join(module, relative(top, folder))
  }
  return /\/src\/(.+)/.exec(folder)?.[1] ?? basename(folder)
}
