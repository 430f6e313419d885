import { type Entry, MODES, UNREAD } from "./entry.ts"
import { MOST_FILES } from "./limits.ts"
import { isEntryPath, type RelPath } from "./path.ts"
import type { Changes } from "./tree.ts"
import { malformed } from "./wire-error.ts"

// Rows are stored by column: a count, the numbers, the hashes, then the paths with NUL between them. Each column is
// converted in one native call, which is several times faster than JSON, and columns compress better.
const HASH_BYTES = 20
const NO_HASH = "0".repeat(2 * HASH_BYTES)
const REMOVED = 0
/** Added to the mode of an entry that has no hash yet. */
const IS_UNREAD = 1 << 20

/** How a kind of entry is stored: its mode and size, then `more` numbers of its own. */
export interface RowFormat<E extends Entry> {
  readonly more: number
  readonly write: (entry: E, numbers: Float64Array, at: number) => void
  readonly read: (mode: number, hash: string, size: number, numbers: Float64Array, at: number) => E
}

export const ENTRY_ROWS: RowFormat<Entry> = {
  more: 0,
  write: () => {},
  read: (mode, hash, size) => ({ mode, hash, size }),
}

export const encodeRows = <E extends Entry>(
  rows: ReadonlyMap<RelPath, E | undefined>,
  format: RowFormat<E>,
): Buffer => {
  const numbers = new Float64Array(1 + rows.size * (2 + format.more))
  const hashes: Array<string> = []
  numbers[0] = rows.size
  let at = 1
  for (const entry of rows.values()) {
    hashes.push(entry?.hash || NO_HASH)
    if (entry !== undefined) {
      numbers[at] = entry.hash === UNREAD ? entry.mode + IS_UNREAD : entry.mode
      numbers[at + 1] = entry.size
      format.write(entry, numbers, at + 2)
    }
    at += 2 + format.more
  }
  const paths = Buffer.from([...rows.keys()].join("\0"))
  return Buffer.concat([Buffer.from(numbers.buffer), Buffer.from(hashes.join(""), "hex"), paths])
}

/** Checks the shape, the modes and the sizes. The paths are for the caller to trust or check. */
export const decodeRows = <E extends Entry>(
  bytes: Buffer,
  format: RowFormat<E>,
  visit: (path: RelPath, entry: E | undefined) => void,
): void => {
  const count = bytes.length < 8 ? -1 : bytes.readDoubleLE(0)
  const width = 2 + format.more
  const hashesAt = 8 * (1 + count * width)
  const pathsAt = hashesAt + count * HASH_BYTES
  // A difference may remove one whole tree and add another.
  if (!Number.isInteger(count) || count < 0 || count > 2 * MOST_FILES || pathsAt > bytes.length)
    throw malformed("a list of files that is cut short or too long")
  const numbers = new Float64Array(count * width)
  bytes.copy(Buffer.from(numbers.buffer), 0, 8, hashesAt)
  const hashes = bytes.toString("hex", hashesAt, pathsAt)
  const paths = bytes.toString("utf8", pathsAt).split("\0", count + 1) as Array<RelPath>
  if (paths.length !== Math.max(count, 1)) throw malformed("a list of files with the wrong number of paths")
  for (let row = 0; row < count; row++) {
    const stored = numbers[row * width] as number
    const size = numbers[row * width + 1] as number
    const mode = stored >= IS_UNREAD ? stored - IS_UNREAD : stored
    if (stored !== REMOVED && !(MODES.has(mode) && Number.isSafeInteger(size) && size >= 0))
      throw malformed("a file with an impossible mode or size")
    const hash = mode === stored ? hashes.slice(row * NO_HASH.length, (row + 1) * NO_HASH.length) : UNREAD
    // `| 0` makes the mode a small integer again, which V8 stores without a box.
    visit(
      paths[row] as RelPath,
      stored === REMOVED ? undefined : format.read(mode | 0, hash, size, numbers, row * width + 2),
    )
  }
}

export const checkedPath = (path: string): RelPath => {
  if (isEntryPath(path)) return path
  throw malformed(`the forbidden path ${JSON.stringify(path.slice(0, 200))}`)
}

/** A whole tree is its changes from the empty one. */
export const encodeChanges = (changes: Changes): Buffer => encodeRows(changes, ENTRY_ROWS)

export const decodeChanges = (bytes: Buffer): Changes => {
  const changes = new Map<RelPath, Entry | undefined>()
  decodeRows(bytes, ENTRY_ROWS, (path, entry) => void changes.set(checkedPath(path), entry))
  return changes
}

/** Paths, each with one of a few kinds. */
export const encodeKinds = <Kind extends string>(
  paths: ReadonlyMap<RelPath, Kind>,
  kinds: ReadonlyArray<Kind>,
): Buffer => Buffer.from(Array.from(paths, ([path, kind]) => `${kinds.indexOf(kind)}${path}`).join("\0"))

export const decodeKinds = <Kind extends string>(bytes: Buffer, kinds: ReadonlyArray<Kind>): Map<RelPath, Kind> => {
  const items = bytes.length === 0 ? [] : bytes.toString().split("\0", MOST_FILES + 1)
  if (items.length > MOST_FILES) throw malformed(`a list of over ${MOST_FILES} paths`)
  return new Map(
    items.map((item) => {
      const kind = kinds[item.charCodeAt(0) - 48]
      if (kind === undefined) throw malformed("a path of an unknown kind")
      return [checkedPath(item.slice(1)), kind]
    }),
  )
}
