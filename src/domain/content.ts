import type { RelPath } from "./path.ts"

/** Takes files one after another. A `begin` before the `end` abandons that file: it changed while it was read. */
export interface ContentSink {
  begin(path: RelPath, mode: number, size: number): void
  data(bytes: Buffer): void
  /** These bytes of the file that the receiver signed. */
  copy(offset: number, length: number): void | Promise<void>
  end(hash: string): void
}

/** One file's bytes on their way out. */
export interface ContentWriter {
  push(bytes: Buffer): void
  end(): void
}

/** Where files are sent to. */
export interface ContentOutlet {
  /** With the signature of what the receiver has, only the difference goes. */
  begin(path: RelPath, mode: number, size: number, signature: Buffer | undefined): ContentWriter
  end(hash: string): void
  /** Resolves when there is room for more. */
  drain(): Promise<void>
  /** Resolves when everything has been written. */
  finish(): Promise<void>
}

/** Where files arrive. `pour` hands a part of them to the sink. */
export type ContentInlet = (pour: (sink: ContentSink) => Promise<void>) => Promise<void>
