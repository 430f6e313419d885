// Reads the LCOV and Cobertura reports that a command wrote, for languages that no probe measures.
import { lstatSync, readFileSync } from "node:fs"
import { posix } from "node:path"
import sax from "sax"
import { MOST_REPORT_BYTES } from "../../domain/limits.ts"
import { quietly } from "../../fs/disk.ts"
import { filesIn, headOf } from "../junit/find.ts"
import type { Settings } from "../settings.ts"
import type { Sighting } from "./sightings.ts"
import { writeSightings } from "./write.ts"

/** One file in a report: the names that it may have, and how often each of its lines ran. */
interface Counted {
  readonly names: ReadonlyArray<string>
  readonly counts: Array<readonly [line: number, count: number]>
}

const readLcov = (text: string): Array<Counted> =>
  text
    .split(/^SF:/m)
    .slice(1)
    .map((record) => ({
      names: record.split(/\r?\n/, 1),
      counts: [...record.matchAll(/^DA:(\d+),(\d+)/gm)].map(([, line, count]) => [Number(line), Number(count)]),
    }))

const readCobertura = (text: string): Array<Counted> => {
  const files: Array<Counted> = []
  const roots: Array<string> = []
  const parser = sax.parser(true)
  parser.ontext = (root) => void (parser.tag?.name === "source" && root.trim() && roots.push(root.trim()))
  parser.onopentag = ({ name, attributes }) => {
    const { filename = "", number, hits } = attributes as Record<string, string>
    if (name === "class") files.push({ names: [...roots.map((root) => `${root}/${filename}`), filename], counts: [] })
    if (name === "line") files.at(-1)?.counts.push([Number(number), Number(hits)])
  }
  parser.onerror = (error) => {
    throw error
  }
  parser.write(text).close()
  return files
}

const readReport = (file: string, sinceMs: number): Array<Counted> => {
  const { mtimeMs, ctimeMs, size } = lstatSync(file)
  if (Math.min(mtimeMs, ctimeMs) < sinceMs || size > MOST_REPORT_BYTES) return []
  const head = headOf(file)
  const read = /<coverage\b[^>]*\bline-rate=/.test(head) ? readCobertura : /^SF:/m.test(head) && readLcov
  return read ? read(readFileSync(file, "utf8")) : []
}

/** `folder` is the observed command's. A report's names count from some folder above it, if they are not absolute. */
export const addCoverReports = (folder: string, { tree, cover = [] }: Settings, sinceMs: number): void => {
  const asked = new Map(cover.map(({ path }) => [`${tree}/${path}`, path]))
  const above = (path: string): Array<string> =>
    path === "." ? [] : [posix.dirname(path), ...above(posix.dirname(path))]
  for (const report of filesIn(tree, (path) => /\.(?:info|lcov|xml|dat)$/.test(path)).paths) {
    const sightings = (quietly(() => readReport(`${tree}/${report}`, sinceMs)) ?? []).flatMap(
      ({ names, counts }): Array<Sighting> => {
        const places = names.flatMap((name) => above(report).map((base) => posix.resolve(tree, base, name)))
        const path = asked.get(places.find((place) => quietly(() => lstatSync(place))) ?? "")
        const ran = counts.filter(([, count]) => count > 0).map(([line]) => line)
        return path === undefined ? [] : [{ seen: "reported", path, lines: counts.map(([line]) => line), ran }]
      },
    )
    writeSightings(folder, sightings)
  }
}
