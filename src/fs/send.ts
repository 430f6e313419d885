import type { Entry } from "../domain/entry.ts"
import type { RelPath } from "../domain/path.ts"
import type { Source } from "../domain/selection.ts"
import type { Slices } from "../domain/slices.ts"
import { DeltaEncoder } from "../wire/delta.ts"
import type { Outflow } from "../wire/outflow.ts"
import { RecordWriter } from "../wire/records.ts"
import { hashBytes, type Known, MOST_READS, readOnce, UnsteadyError } from "./hash.ts"

export interface Outgoing {
  readonly path: RelPath
  /** What the scan saw. The file arrives with this mode. */
  readonly entry: Entry
  readonly source: Source
  /** Of what the receiver has, to send a delta against. */
  readonly signature?: Buffer | undefined
}

/** Streams files as data frames. What goes is the file as it is now, whole, even if that is not what the scan saw. */
export class Sender {
  /** How much has been read, for progress. */
  readBytes = 0
  private readonly records = new RecordWriter()

  constructor(
    private readonly outflow: Outflow,
    private readonly slices: Slices,
  ) {}

  /** Gives what was read, if it came from disk. Throws `UnsteadyError` if the file is gone or will not hold still. */
  async send(file: Outgoing): Promise<Known | undefined> {
    const { path, entry, source } = file
    let known: Known | undefined
    if (typeof source === "string") known = await this.sendFromDisk(file, source)
    else {
      const content = this.begin(file, source.length)
      content.push(source)
      content.end()
      if (hashBytes(source) !== entry.hash) throw new Error(`The content of ${path} does not match its id.`)
    }
    this.records.end(known?.hash ?? entry.hash)
    this.readBytes += known?.size ?? entry.size
    await this.drain()
    return known
  }

  /** Resolves when everything has been written. */
  async finish(): Promise<void> {
    this.records.finish()
    await this.drain()
    await this.outflow.flush()
  }

  private async sendFromDisk(file: Outgoing, source: string): Promise<Known> {
    const readBefore = this.readBytes
    let lastHash = file.entry.hash
    for (let reads = 0; reads < MOST_READS; reads++) {
      let content: Pick<DeltaEncoder, "push" | "end"> | undefined
      const known = await readOnce(source, this.slices, {
        begin: (mode, size) => {
          if ((mode ^ file.entry.mode) > 0o777) throw new UnsteadyError(source)
          content = this.begin(file, size)
        },
        chunk: (bytes) => {
          content?.push(bytes)
          this.readBytes += bytes.length
        },
        drain: () => this.drain(),
      })
      content?.end()
      this.readBytes = readBefore
      if (known === "gone") break
      if (known === "torn") continue
      // A write within one tick of the clock leaves the stats as they were, so only two equal readings vouch for it.
      if (!known.isRacy || known.hash === lastHash) return known
      lastHash = known.hash
    }
    throw new UnsteadyError(source)
  }

  private begin({ path, entry, signature }: Outgoing, size: number): Pick<DeltaEncoder, "push" | "end"> {
    this.records.begin(path, entry.mode, size)
    if (signature !== undefined) return new DeltaEncoder(signature, this.records)
    return { push: (bytes) => this.records.data(bytes), end: () => {} }
  }

  private async drain(): Promise<void> {
    while (this.records.full.length > 0) await this.outflow.send(this.records.full.shift() as Buffer)
    if (this.slices.isOver()) await this.slices.pause()
  }
}
