import { createHash } from "node:crypto"
import { appendFileSync, lstatSync, readFileSync } from "node:fs"
import type { Entry } from "../domain/entry.ts"
import type { RelPath } from "../domain/path.ts"
import { decodeRows, ENTRY_ROWS, encodeRows, type RowFormat } from "../domain/rows.ts"
import { type Changes, Tree } from "../domain/tree.ts"
import { quietly, stampKey, writeWhole } from "./disk.ts"

// A table file is a log of records: the format's name and version, a checksum, the length of the rows, the id that
// the record builds on and the id that it leads to, then the rows. The first record holds the whole table.
const MAGIC = "BXT1"
const SUM_AT = 4
const LENGTH_AT = 24
const FROM_AT = 28
const TO_AT = 44
const ROWS_AT = 60
const LEAST_WORTH_REWRITING = 64 * 1024

/** The id of a table that is empty because nothing is stored, and of one that needs no id. */
export const NO_ID = "0".repeat(16)

const sumOf = (record: Buffer): Buffer => createHash("sha1").update(record.subarray(LENGTH_AT)).digest()

/**
 * Entries by path, stored so that saving an edit costs what the edit costs. What is damaged reads as absent, so it
 * suits only what can be found out again.
 */
export class TableFile<E extends Entry> {
  /** Names the version that was last loaded or saved. */
  id = NO_ID
  private wholeBytes = 0
  private bytes = 0
  private stamp: string | undefined

  constructor(
    private readonly file: string,
    private readonly format: RowFormat<E>,
  ) {}

  /** Whether the file is as this object last saw it. */
  isCurrent(): boolean {
    return this.stamp === this.stampNow()
  }

  load(): Map<RelPath, E> {
    const rows = new Map<RelPath, E>()
    this.stamp = this.stampNow()
    this.id = NO_ID
    this.wholeBytes = 0
    try {
      const log = readFileSync(this.file)
      for (this.bytes = 0; this.bytes < log.length; ) {
        const record = log.subarray(this.bytes, this.bytes + ROWS_AT + log.readUInt32BE(this.bytes + LENGTH_AT))
        const isSound =
          record.toString("latin1", 0, SUM_AT) === MAGIC && sumOf(record).equals(record.subarray(SUM_AT, LENGTH_AT))
        if (!isSound) throw new Error("damaged")
        // Two processes may have built on one version. The first one counts.
        if (record.toString("latin1", FROM_AT, TO_AT) === this.id) {
          decodeRows(
            record.subarray(ROWS_AT),
            this.format,
            (path, row) => void (row ? rows.set(path, row) : rows.delete(path)),
          )
          this.id = record.toString("latin1", TO_AT, ROWS_AT)
        }
        this.wholeBytes ||= record.length
        this.bytes += record.length
      }
    } catch {
      // The records before the damage stand, and the next save writes the file anew.
      this.wholeBytes = 0
    }
    return rows
  }

  /** Without `changes` the table is written anew. */
  save(
    changes: (() => ReadonlyMap<RelPath, E | undefined>) | undefined,
    whole: () => ReadonlyMap<RelPath, E>,
    id: string = NO_ID,
  ): void {
    const room =
      this.wholeBytes === 0 || !this.isCurrent() ? 0 : 1.25 * this.wholeBytes + LEAST_WORTH_REWRITING - this.bytes
    const edit = changes && room > 0 ? this.record(changes(), this.id, id) : undefined
    this.stamp = undefined
    if (edit !== undefined && edit.length < room) {
      appendFileSync(this.file, edit)
      this.bytes += edit.length
    } else {
      const record = this.record(whole(), NO_ID, id)
      writeWhole(this.file, record)
      this.bytes = this.wholeBytes = record.length
    }
    this.id = id
    this.stamp = this.stampNow()
  }

  private record(rows: ReadonlyMap<RelPath, E | undefined>, from: string, to: string): Buffer {
    const record = Buffer.concat([Buffer.alloc(ROWS_AT), encodeRows(rows, this.format)])
    record.write(MAGIC)
    record.writeUInt32BE(record.length - ROWS_AT, LENGTH_AT)
    record.write(from + to, FROM_AT, "latin1")
    sumOf(record).copy(record, SUM_AT)
    return record
  }

  private stampNow(): string {
    return stampKey(quietly(() => lstatSync(this.file)))
  }
}

/** A tree on disk, which other processes may change too. */
export class StoredTree {
  private readonly file: TableFile<Entry>
  private tree = Tree.empty

  constructor(path: string) {
    this.file = new TableFile(path, ENTRY_ROWS)
  }

  /** The tree, and the id that it was saved under. */
  read(): { readonly tree: Tree; readonly id: string } {
    if (!this.file.isCurrent()) this.tree = Tree.of(this.file.load())
    return { tree: this.tree, id: this.file.id }
  }

  /** An id names one tree for ever, so saving under the current one writes nothing. */
  save(tree: Tree, id: string): void {
    const changes = tree.size === 0 ? undefined : (): Changes => this.tree.changesTo(tree)
    if (id !== this.file.id) this.file.save(changes, () => tree.toMap(), id)
    this.tree = tree
  }
}
