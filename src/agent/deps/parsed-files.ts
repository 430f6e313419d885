import { readFileSync, statSync } from "node:fs"
import { MB } from "../../domain/limits.ts"
import { type FileStamp, ifPresent, isSameStamp } from "../../fs/disk.ts"

/** A file that changed this recently may change again within one tick of the disk's clock, and look the same. */
const SETTLED_MS = 2000
const MOST_REMEMBERED = 50_000
/** The lockfiles of the largest monorepos have a few MB. */
const MOST_MB = 16
const QUIETLY = { throwIfNoEntry: false } as const

interface ParsedFile extends FileStamp {
  readonly parse: unknown
  readonly value: unknown
}

/** Parses files, and does so again only when they have changed. */
export class ParsedFiles {
  private readonly remembered = new Map<string, ParsedFile>()

  /** Nothing if `path` leads to no file. `parse` is given the text without a byte-order mark. */
  read<A>(path: string, parse: (text: string) => A): A | undefined {
    const stats = ifPresent(() => statSync(path, QUIETLY))
    if (!stats?.isFile()) return undefined
    if (stats.size > MOST_MB * MB) throw new Error(`${path} is over ${MOST_MB} MB`)
    const old = this.remembered.get(path)
    if (old?.parse === parse && isSameStamp(old, stats)) return old.value as A
    const { ino, size, mtimeMs, ctimeMs } = stats
    const isSettled = Date.now() - ctimeMs > SETTLED_MS
    const value = parse(new TextDecoder().decode(readFileSync(path)))
    if (this.remembered.size >= MOST_REMEMBERED) this.remembered.clear()
    if (isSettled) this.remembered.set(path, { ino, size, mtimeMs, ctimeMs, parse, value })
    return value
  }
}
