import { type Dirent, readdirSync } from "node:fs"
import type * as Effect from "effect/Effect"
import type { FsError } from "../../domain/errors.ts"
import { child, type RelPath, touchesGit, under } from "../../domain/path.ts"
import { ifPresent } from "../../fs/disk.ts"
import { inSlices } from "../../fs/service.ts"
import { decodeNames } from "../../git/records.ts"
import type { Picks } from "./picks.ts"

export interface Walk {
  readonly skips: (path: RelPath, isFolder: boolean) => boolean
  readonly isExecutable?: (path: RelPath) => boolean | undefined
}

const list = (folder: string): Array<Dirent | Dirent<Buffer>> => {
  const items = readdirSync(folder, { withFileTypes: true })
  const mayBeMangled = items.some(({ name }) => name.includes("\ufffd"))
  return mayBeMangled ? readdirSync(folder, { withFileTypes: true, encoding: "buffer" }) : items
}

/** Picks the files and links below `from`, all but `.git`. It never follows a link. */
export const walk = (picks: Picks, from: RelPath, { skips, isExecutable }: Walk): Effect.Effect<void, FsError> =>
  inSlices(async (slices) => {
    const waiting = [from]
    for (let folder = waiting.pop(); folder !== undefined; folder = waiting.pop()) {
      const place = under(picks.folder, folder)
      for (const item of ifPresent(() => list(place)) ?? []) {
        const name = typeof item.name === "string" ? item.name : decodeNames(item.name)
        const path = child(folder, name)
        if (touchesGit(name) || skips(path, item.isDirectory())) continue
        if (item.isFile() || item.isSymbolicLink()) picks.take(path, isExecutable?.(path))
        else if (item.isDirectory() && picks.enters(path)) waiting.push(path)
      }
      if (slices.isOver()) await slices.pause()
    }
  })
