import * as fs from "node:fs"
import type { ContentInlet, ContentSink } from "../domain/content.ts"
import { type Entry, LINK } from "../domain/entry.ts"
import { MB } from "../domain/limits.ts"
import { foldersOf, parentOf, type RelPath, TOP, under } from "../domain/path.ts"
import type { Slices } from "../domain/slices.ts"
import { codeOf, messageOf } from "../domain/text.ts"
import { malformed } from "../domain/wire-error.ts"
import { type FileStamp, ifPresent } from "./disk.ts"
import { type HashedFile, Hasher, hashedFileOf, openToRead, readOnce, UnsteadyError } from "./hash.ts"
import { finishFile, type WriterThread } from "./writer-thread.ts"

const LONGEST_LINK = 4096

interface Incoming {
  readonly path: RelPath
  readonly mode: number
  readonly hasher: Hasher
  /** A file is written as it arrives. A link's text is gathered, and so is a file for the other thread. */
  readonly sink: number | Buffer
  left: number
  basis?: number
}

export interface StageOptions {
  /** Whether this file was asked for. Any other breaks the protocol. */
  readonly accepts: (path: RelPath) => boolean
  /** The file that was signed for a delta of `path`. */
  readonly basisOf?: (path: RelPath) => string | undefined
  /** Where the files are bound, for messages. */
  readonly target: string
  /** The time that every file gets, if not that of its writing. */
  readonly time?: Date
  /** It takes a share of the writing. `files` then lacks some until `settle` is through. */
  readonly helper?: WriterThread | undefined
}

/** A private folder in which files are received and verified, each at the path that it will have in its target. */
export class Stage implements ContentSink {
  /** The files that are here, whole and verified. */
  readonly files = new Map<RelPath, HashedFile>()
  private readonly made = new Set<RelPath>()
  private incoming: Incoming | undefined

  /** `folder` is made when the first file arrives. */
  constructor(
    readonly folder: string,
    private readonly options: StageOptions,
    private readonly slices: Slices,
  ) {}

  readonly receive: ContentInlet = async (pour) => {
    try {
      this.options.helper?.check()
      await pour(this)
    } catch (cause) {
      throw this.named(cause)
    }
  }

  /** Call it once all has been received. */
  settle(): Promise<void> {
    return this.receive(async () => {
      await this.options.helper?.end()
      this.options.helper?.check()
    })
  }

  /** Stages a copy of `source` if that has the entry's content, and says whether it had. */
  async copyIn(path: RelPath, entry: Entry, source: string): Promise<boolean> {
    try {
      const read = await readOnce(source, this.slices, {
        begin: (_, size) => this.open(path, entry.mode, size),
        chunk: (bytes) => this.write(bytes),
      })
      if (typeof read === "string" || read.hash !== entry.hash) return false
      this.seal(entry.hash)
      return true
    } catch (cause) {
      throw this.named(cause)
    }
  }

  /** Moves in a file of an earlier stage, whose content the caller has verified. */
  moveIn(path: RelPath, entry: Entry, source: string): void {
    this.makeFolder(parentOf(path))
    const file = under(this.folder, path)
    fs.renameSync(source, file)
    if (entry.mode !== LINK) fs.chmodSync(file, entry.mode)
    const { time = new Date() } = this.options
    fs.lutimesSync(file, time, time)
    this.files.set(path, hashedFileOf(fs.lstatSync(file), entry.hash, false))
  }

  makeFolder(folder: RelPath): void {
    if (this.made.has(folder)) return
    if (!this.made.has(TOP)) fs.mkdirSync(this.folder, { recursive: true })
    this.made.add(TOP)
    // One by one, so that a link that was staged under a folder's name is an error and is never followed.
    for (const each of [...foldersOf(folder), folder]) {
      if (!this.made.has(each)) fs.mkdirSync(under(this.folder, each))
      this.made.add(each)
    }
  }

  /** Lets go of a file that is half written. It stays, since a later upload can build on it. */
  close(): void {
    const { sink, basis } = this.incoming ?? {}
    this.incoming = undefined
    if (basis !== undefined) fs.closeSync(basis)
    if (typeof sink === "number") fs.closeSync(sink)
  }

  begin(path: RelPath, mode: number, size: number): void {
    if (!this.options.accepts(path) || this.files.has(path)) throw malformed(`${path}, which was not asked for`)
    this.open(path, mode, size)
  }

  data(bytes: Buffer): void {
    this.write(bytes)
    this.current().hasher.update(bytes)
  }

  async copy(offset: number, length: number): Promise<void> {
    const incoming = this.current()
    const basis = this.options.basisOf?.(incoming.path)
    if (basis === undefined) throw malformed(`a delta for ${incoming.path}, which was not signed`)
    incoming.basis ??= ifPresent(() => openToRead(basis)) ?? this.changed(basis)
    const buffer = Buffer.allocUnsafe(Math.min(length, MB))
    for (let done = 0; done < length; ) {
      const read = fs.readSync(incoming.basis, buffer, 0, Math.min(buffer.length, length - done), offset + done)
      if (read === 0) this.changed(basis)
      this.data(buffer.subarray(0, read))
      done += read
      if (this.slices.isOver()) await this.slices.pause()
    }
  }

  end(hash: string): void {
    const { path, left, hasher, basis } = this.current()
    if (left === 0 && hasher.digest() === hash) this.seal(hash)
    else if (basis !== undefined) this.changed(under(this.options.target, path))
    else throw malformed(`bytes for ${path} that do not match their hash`)
  }

  private open(path: RelPath, mode: number, size: number): void {
    const abandoned = this.incoming
    this.close()
    if (typeof abandoned?.sink === "number") fs.unlinkSync(under(this.folder, abandoned.path))
    if (mode === LINK && size > LONGEST_LINK) throw malformed(`a link of ${size} bytes`)
    this.makeFolder(parentOf(path))
    const room = mode === LINK ? Buffer.alloc(size) : this.options.helper?.roomFor(size)
    const sink = room ?? fs.openSync(under(this.folder, path), "wx", mode)
    this.incoming = { path, mode, hasher: new Hasher(size), sink, left: size }
  }

  private write(bytes: Buffer): void {
    const incoming = this.current()
    incoming.left -= bytes.length
    if (incoming.left < 0) throw malformed(`more bytes for ${incoming.path} than its size`)
    if (typeof incoming.sink !== "number")
      bytes.copy(incoming.sink, incoming.sink.length - incoming.left - bytes.length)
    else for (let done = 0; done < bytes.length; ) done += fs.writeSync(incoming.sink, bytes, done)
  }

  private seal(hash: string): void {
    const { path, mode, sink } = this.current()
    const file = under(this.folder, path)
    const { time, helper } = this.options
    const done = (stamp: FileStamp): void => void this.files.set(path, { mode, hash, ...stamp, isRacy: false })
    if (typeof sink === "number") done(finishFile(fs, sink, mode, time))
    else if (mode !== LINK) helper?.add({ file, mode, size: sink.length, done })
    else {
      fs.symlinkSync(sink, file)
      if (time) fs.lutimesSync(file, time, time)
      this.files.set(path, hashedFileOf(fs.lstatSync(file), hash, false))
    }
    this.close()
  }

  private current(): Incoming {
    if (this.incoming === undefined) throw malformed("file data outside any file")
    return this.incoming
  }

  private changed(file: string): never {
    throw new UnsteadyError(file)
  }

  /** An OS error names the file's place in the target, which the user knows, and not its place here. */
  private named(cause: unknown): unknown {
    if (codeOf(cause) === undefined) return cause
    const message = messageOf(cause).replaceAll(this.folder, this.options.target)
    const path = under(this.options.target, this.incoming?.path ?? TOP)
    return new Error(message.includes(this.options.target) ? message : `${message} '${path}'`, { cause })
  }
}
