// Passes one output of the real shell on, and shows it to the observer on the way.
import { spawn } from "node:child_process"
import { randomBytes } from "node:crypto"
import { closeSync, constants, openSync, read, readSync, write } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import { promisify } from "node:util"
import { codeOf } from "../../domain/text.ts"

const { O_RDONLY, O_WRONLY, O_NONBLOCK } = constants

/** No pipe holds more, so one read empties it, and never ends within a mark. */
const BUFFER_BYTES = 1024 * 1024

/** The command's own PATH need not have the system's programs. */
export const SYSTEM_ENV = { PATH: `/usr/bin:/bin:${process.env.PATH}` }

export const readSome = (descriptor: number, buffer: Buffer): Promise<number> =>
  new Promise((resolve) =>
    read(descriptor, buffer, 0, buffer.length, null, (error, count) => resolve(error ? 0 : count)),
  )

const writeSome = promisify((descriptor: number, bytes: Buffer, done: (error: Error | null, count: number) => void) =>
  write(descriptor, bytes, done),
)

/** Whether anybody is still reading. Another process may have made the descriptor non-blocking. */
export const writeAll = async (descriptor: number, bytes: Buffer): Promise<boolean> => {
  for (let done = 0; done < bytes.length; )
    try {
      done += await writeSome(descriptor, bytes.subarray(done))
    } catch (cause) {
      if (codeOf(cause) !== "EAGAIN") return false
      await sleep(2)
    }
  return true
}

/** It reads a named pipe, since Node's own pipes are sockets, on which `> /dev/stderr` fails. */
export class Relay {
  /** The end that the shell is given. */
  readonly inlet: number
  private readonly outlet: number
  /** The same end, for a look that does not wait. */
  private readonly peephole: number
  private readonly mark = randomBytes(16)
  private readonly buffer = Buffer.allocUnsafe(BUFFER_BYTES)
  private readonly pumped: Promise<void>
  private onMark: (() => void) | undefined
  private isLastMark = false
  private isBroken = false

  constructor(
    pipe: string,
    private readonly target: number,
    /** What it gives is passed on instead. */
    private readonly see: (bytes: Buffer) => Buffer | undefined,
  ) {
    this.peephole = openSync(pipe, O_RDONLY | O_NONBLOCK)
    this.inlet = openSync(pipe, O_WRONLY)
    this.outlet = openSync(pipe, O_RDONLY)
    this.pumped = this.pump()
  }

  /** Waits until all that has been written so far is passed on. */
  async flush(): Promise<void> {
    if (this.isBroken) return
    const marked = new Promise<void>((resolve) => {
      this.onMark = resolve
    })
    await Promise.all([writeAll(this.inlet, this.mark), Promise.race([marked, this.pumped])])
  }

  /** After the shell's end. A process that it left behind keeps its way out, through `cat`. */
  async close(): Promise<void> {
    this.isLastMark = true
    await this.flush()
    await this.pumped
    closeSync(this.inlet)
    if (this.isBroken) return
    try {
      const count = readSync(this.peephole, this.buffer, 0, BUFFER_BYTES, null)
      if (count === 0) return
      await writeAll(this.target, this.buffer.subarray(0, count))
    } catch {
      // It has nothing to say yet.
    }
    spawn("cat", { stdio: [this.outlet, this.target, "ignore"], env: SYSTEM_ENV, cwd: "/" }).unref()
  }

  private async pump(): Promise<void> {
    for (;;) {
      const bytes = this.buffer.subarray(0, await readSome(this.outlet, this.buffer))
      const at = this.onMark === undefined ? -1 : bytes.indexOf(this.mark)
      const own = at === -1 ? bytes : Buffer.concat([bytes.subarray(0, at), bytes.subarray(at + this.mark.length)])
      if (!(await writeAll(this.target, this.see(own) ?? own))) return this.breakOff()
      if (at === -1) continue
      this.onMark?.()
      this.onMark = undefined
      if (this.isLastMark) return
    }
  }

  /** Whoever writes next gets the SIGPIPE that it would have got. */
  private breakOff(): void {
    this.isBroken = true
    closeSync(this.outlet)
    closeSync(this.peephole)
  }
}
