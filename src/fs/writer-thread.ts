// Making thousands of files keeps one thread busy in the kernel, so a second one takes a share of the small ones.
import type * as Fs from "node:fs"
import { type MessagePort, Worker } from "node:worker_threads"
import { MB } from "../domain/limits.ts"
import type { FileStamp } from "./disk.ts"

const BATCH_BYTES = MB
/** The box gives no sign of life while it waits for the last batches, so on a slow disk they must be short. */
const BATCH_FILES = 300
const MOST_FILE_BYTES = BATCH_BYTES / 4
/** Answers are heard only between frames, so it needs work in hand for a few of those. */
const MOST_BATCHES = 3

export interface NewFile {
  readonly file: string
  readonly mode: number
  readonly size: number
}

interface Batch {
  readonly files: ReadonlyArray<NewFile>
  /** Their contents, one after the other. */
  readonly bytes: Uint8Array
}

interface Answer {
  readonly stamps: ReadonlyArray<FileStamp>
  /** To be filled again, since fresh memory costs as much as the copy into it. */
  readonly bytes: Uint8Array
  /** What stopped it at the next file. */
  readonly failure?: { readonly code: unknown; readonly message: string }
}

/** Gives a file that has been written its time, and the bits that the umask took away. The thread runs it as text. */
export const finishFile = (fs: typeof Fs, fd: number, mode: number, time: Date | undefined): FileStamp => {
  if (time) fs.futimesSync(fd, time, time)
  let stats = fs.fstatSync(fd)
  if ((stats.mode & 0o777) !== mode) {
    fs.fchmodSync(fd, mode)
    stats = fs.fstatSync(fd)
  }
  return { ino: stats.ino, size: stats.size, mtimeMs: stats.mtimeMs, ctimeMs: stats.ctimeMs }
}

/** The thread's whole program. It is started as text, so it may use nothing but its arguments. */
const serve = (fs: typeof Fs, finish: typeof finishFile, port: MessagePort, time: Date | undefined): void => {
  port.on("message", ({ files, bytes }: Batch) => {
    const stamps: Array<FileStamp> = []
    let failure: Answer["failure"]
    let at = 0
    try {
      for (const { file, mode, size } of files) {
        const fd = fs.openSync(file, "wx", mode)
        try {
          for (const end = at + size; at < end; ) at += fs.writeSync(fd, bytes, at, end - at)
          stamps.push(finish(fs, fd, mode, time))
        } finally {
          fs.closeSync(fd)
        }
      }
    } catch (cause) {
      const { code, message } = cause as NodeJS.ErrnoException
      failure = { code, message }
    }
    port.postMessage({ stamps, bytes, failure } satisfies Answer, [bytes.buffer as ArrayBuffer])
  })
}

const PROGRAM = `const { parentPort, workerData } = require("node:worker_threads");
(${serve})(require("node:fs"), ${finishFile}, parentPort, workerData.time)`

type Order = NewFile & { readonly done: (stamp: FileStamp) => void }

/** Writes whole files, in folders that are there. It takes none while it is starting or busy, or if it cannot start. */
export class WriterThread {
  private readonly worker: Worker
  private state: "starting" | "working" | "over" = "starting"
  private bytes: Buffer | undefined
  private readonly spare: Array<Buffer> = []
  private usedBytes = 0
  private gathered: Array<Order> = []
  private readonly underWay: Array<ReadonlyArray<Order>> = []
  private failure: Error | undefined
  private wake: (() => void) | undefined

  constructor(time: Date | undefined) {
    this.worker = new Worker(PROGRAM, { eval: true, execArgv: [], env: {}, workerData: { time } })
      .once("online", () => {
        if (this.state === "starting") this.state = "working"
      })
      .on("message", (answer: Answer) => this.hear(answer))
      .on("error", (cause) => {
        if (this.state === "working") this.failure ??= cause
        this.state = "over"
        this.wake?.()
      })
  }

  /** Room for the next file's content, if it would take one of this size now. It counts once `add` is called. */
  roomFor(size: number): Buffer | undefined {
    if (size > MOST_FILE_BYTES) return undefined
    if (this.usedBytes + size > BATCH_BYTES || this.gathered.length >= BATCH_FILES) this.flush()
    if (this.state !== "working" || this.underWay.length >= MOST_BATCHES) return undefined
    this.bytes ??= this.spare.pop() ?? Buffer.allocUnsafeSlow(BATCH_BYTES)
    return this.bytes.subarray(this.usedBytes, this.usedBytes + size)
  }

  add(order: Order): void {
    this.gathered.push(order)
    this.usedBytes += order.size
  }

  /** Throws what has gone wrong so far. */
  check(): void {
    if (this.failure) throw this.failure
  }

  /** Waits until each file is written or has failed, and ends the thread. */
  async end(): Promise<void> {
    this.flush()
    while (this.state === "working" && this.underWay.length > 0)
      await new Promise<void>((resolve) => {
        this.wake = resolve
      })
    this.state = "over"
    void this.worker.terminate()
  }

  private flush(): void {
    const { bytes, gathered } = this
    if (bytes === undefined || gathered.length === 0) return
    const files = gathered.map(({ file, mode, size }) => ({ file, mode, size }))
    this.worker.postMessage({ files, bytes } satisfies Batch, [bytes.buffer as ArrayBuffer])
    this.underWay.push(gathered)
    this.gathered = []
    this.bytes = undefined
    this.usedBytes = 0
  }

  private hear({ stamps, bytes, failure }: Answer): void {
    this.spare.push(Buffer.from(bytes.buffer))
    const orders = this.underWay.shift() ?? []
    for (const [at, stamp] of stamps.entries()) orders[at]?.done(stamp)
    if (failure) {
      const { file } = orders[stamps.length] as Order
      const message = failure.message.includes(file) ? failure.message : `${failure.message} '${file}'`
      this.failure ??= Object.assign(new Error(message), { code: failure.code })
    }
    this.wake?.()
  }
}
