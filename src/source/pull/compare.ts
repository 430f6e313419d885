import { readdirSync } from "node:fs"
import { child, foldersOf, type RelPath, under } from "../../domain/path.ts"
import { folded } from "../../domain/spelling.ts"
import { sameFile } from "../../domain/three-way.ts"
import { lstatIfPresent } from "../../fs/disk.ts"
import { DiskView } from "../../fs/disk-view.ts"
import { hashPath } from "../../fs/hash.ts"
import { inSlices, type LocalPulls, onDisk, type Replacement } from "../../fs/service.ts"

export const compareLocal: LocalPulls["compare"] = (folder, files) =>
  inSlices(async (slices) => {
    const disk = new DiskView(folder)
    const deleted = new Map([...files].flatMap(([path, entry]) => (entry ? [] : [[folded(path), path] as const])))
    // On a disk that is blind to letter case, a file that the box renamed to another spelling answers to both.
    const isOldSpelling = (path: RelPath): boolean => {
      const old = deleted.get(folded(path)) ?? path
      return old !== path && lstatIfPresent(under(folder, old))?.ino === lstatIfPresent(under(folder, path))?.ino
    }
    const differing: Array<Replacement> = []
    for (const path of [...files.keys()].sort()) {
      const entry = files.get(path)
      const local =
        disk.hasEntry(path) && !isOldSpelling(path) ? await hashPath(under(folder, path), slices) : undefined
      if (!sameFile(local, entry)) differing.push({ path, entry, local })
      if (slices.isOver()) await slices.pause()
    }
    return differing
  })

export const obstaclesTo: LocalPulls["obstaclesTo"] = (folder, replacements) =>
  onDisk(() => {
    const disk = new DiskView(folder)
    const deleted = new Set(replacements.flatMap(({ path, entry }) => (entry ? [] : path)))
    const isVacated = (path: RelPath): boolean => {
      if (disk.kindOf(path) !== "folder") return deleted.has(path)
      const names = deleted.size === 0 ? [] : readdirSync(under(folder, path))
      return names.length > 0 && names.every((name) => isVacated(child(path, name)))
    }
    const obstacles = replacements.flatMap(({ path, entry }) => {
      const obstacle =
        foldersOf(path).find((above) => !["folder", "absent"].includes(disk.kindOf(above))) ??
        (["folder", "special"].includes(disk.kindOf(path)) ? path : undefined)
      return entry === undefined || obstacle === undefined || isVacated(obstacle) ? [] : obstacle
    })
    return [...new Set(obstacles)]
  })
