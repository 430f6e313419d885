import type { ContentOutlet, ContentWriter } from "../domain/content.ts"
import type { Entry } from "../domain/entry.ts"
import type { RelPath } from "../domain/path.ts"
import type { ContentSource } from "../domain/selection.ts"
import type { Slices } from "../domain/slices.ts"
import { type ChunkSink, type HashedFile, hashBytes, MOST_READS, readOnce, UnsteadyError } from "./hash.ts"

interface OutgoingFile {
  readonly path: RelPath
  /** What the scan saw. The file arrives with this mode. */
  readonly entry: Entry
  readonly source: ContentSource
  /** Of what the receiver has, to send a delta against. */
  readonly signature?: Buffer | undefined
  /** If it is being appended to, it may go as it was at some moment. */
  readonly mayGrow?: boolean
}

/** Reads files into an outlet. What goes is the file as it is now, whole, even if that is not what the scan saw. */
export class Sender {
  /** How much has been read, for progress. */
  readBytes = 0

  constructor(
    private readonly outlet: ContentOutlet,
    private readonly slices: Slices,
  ) {}

  /** Gives what was read, if it came from disk. Throws `UnsteadyError` if the file is gone or will not hold still. */
  async send(file: OutgoingFile): Promise<HashedFile | undefined> {
    const { path, entry, source } = file
    let known: HashedFile | undefined
    if (typeof source === "string") known = await this.sendFromDisk(file, source)
    else {
      const content = this.outlet.begin(path, entry.mode, source.length, file.signature)
      content.push(source)
      content.end()
      if (hashBytes(source) !== entry.hash) throw new Error(`The content of ${path} does not match its id.`)
    }
    this.outlet.end(known?.hash ?? entry.hash)
    this.readBytes += known?.size ?? entry.size
    await this.drain()
    return known
  }

  private async sendFromDisk(file: OutgoingFile, source: string): Promise<HashedFile> {
    const readBefore = this.readBytes
    let lastHash = file.entry.hash
    for (let reads = 0; reads < MOST_READS; reads++) {
      let content: ContentWriter | undefined
      const sink: ChunkSink = {
        begin: (mode, size) => {
          if ((mode ^ file.entry.mode) > 0o777) throw new UnsteadyError(source)
          content = this.outlet.begin(file.path, file.entry.mode, size, file.signature)
        },
        chunk: (bytes) => {
          content?.push(bytes)
          this.readBytes += bytes.length
        },
        drain: () => this.drain(),
      }
      const known = await readOnce(source, this.slices, sink, file.mayGrow)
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

  private async drain(): Promise<void> {
    await this.outlet.drain()
    if (this.slices.isOver()) await this.slices.pause()
  }
}
