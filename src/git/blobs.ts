import type { ChildProcessWithoutNullStreams } from "node:child_process"
import { appendFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { FsError } from "../domain/errors.ts"
import { MB } from "../domain/limits.ts"
import type { ContentSource } from "../domain/selection.ts"
import { gitFailure } from "./process.ts"
import { type Repository, scratchFolder } from "./repository.ts"

/** A larger blob goes through a file. */
const MOST_BYTES_HELD = 8 * MB

const ARGS = ["cat-file", "--batch", "--buffer"]

/** One `cat-file` that is working through a list. The pipe holds it back while nobody reads. */
class CatFileBatch {
  private readonly git: ChildProcessWithoutNullStreams
  private readonly chunks: AsyncIterator<Buffer>
  private rest: Buffer = Buffer.alloc(0)
  private said = ""

  constructor(
    private readonly repository: Repository,
    ids: ReadonlyArray<string>,
  ) {
    const input = `${ids.join("\n")}\n`
    // Git would otherwise map whole packs, and unpack any blob below 512 MB in memory.
    const config = ["core.packedGitLimit=64m", "core.packedGitWindowSize=16m", "core.bigFileThreshold=32m"]
    this.git = repository.git.start(repository.folder, ARGS, { input, config })
    this.git.on("error", (cause) => this.hear(cause.message))
    this.git.stderr.on("data", (chunk) => this.hear(String(chunk)))
    this.chunks = this.git.stdout[Symbol.asyncIterator]()
    // Node throws away what an exited child printed, unless somebody is already listening.
    this.git.stdout.on("readable", () => {})
  }

  /** Reads the next blob's header, and gives its size. */
  async begin(): Promise<number> {
    // The newline that ends the previous blob comes first.
    while (this.rest.indexOf("\n", 1) === -1) this.rest = Buffer.concat([this.rest, await this.more()])
    const end = this.rest.indexOf("\n", 1)
    const header = this.rest.toString("latin1", 0, end)
    this.rest = this.rest.subarray(end + 1)
    const size = / blob (\d+)$/.exec(header)?.[1]
    if (size === undefined) throw gitFailure(this.repository.folder, ARGS, header)
    return Number(size)
  }

  async pour(size: number, into: (bytes: Buffer) => void): Promise<void> {
    for (let left = size; left > 0; ) {
      if (this.rest.length === 0) this.rest = await this.more()
      const bytes = this.rest.subarray(0, left)
      this.rest = this.rest.subarray(bytes.length)
      left -= bytes.length
      into(bytes)
    }
  }

  end(): void {
    this.git.kill()
    this.git.stdout.destroy()
  }

  private hear(text: string): void {
    this.said = (this.said + text).slice(-2000)
  }

  private async more(): Promise<Buffer> {
    const next = await this.chunks.next()
    if (next.done) throw gitFailure(this.repository.folder, ARGS, this.said || "it stopped early.")
    return next.value
  }
}

/** Reads `ids` by position. Reading in order is cheapest: a step back starts git again. */
export const openBlobs = (
  repository: Repository,
  ids: ReadonlyArray<string>,
): Effect.Effect<(position: number) => Promise<ContentSource>, FsError, Scope.Scope> =>
  Effect.gen(function* () {
    const scratch = yield* scratchFolder(repository)
    let batch: CatFileBatch | undefined
    let next = 0
    let isOpen = true
    let turn: Promise<unknown> = Promise.resolve()
    const stop = (): void => {
      batch?.end()
      batch = undefined
    }
    yield* Effect.addFinalizer(() =>
      Effect.sync(() => {
        isOpen = false
        stop()
      }),
    )

    const read = async (position: number): Promise<ContentSource> => {
      if (!isOpen) throw gitFailure(repository.folder, ARGS, "the sync has ended.")
      if (batch === undefined || position < next) {
        stop()
        batch = new CatFileBatch(repository, ids.slice(position))
        next = position
      }
      const from = batch
      for (; next < position; next++) await from.pour(await from.begin(), () => {})
      next++
      const size = await from.begin()
      if (size <= MOST_BYTES_HELD) {
        const parts: Array<Buffer> = []
        await from.pour(size, (bytes) => parts.push(bytes))
        return parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts)
      }
      const file = join(scratch, String(position))
      writeFileSync(file, "")
      await from.pour(size, (bytes) => appendFileSync(file, bytes))
      return file
    }

    return (position) => {
      const source = turn.then(() => read(position))
      turn = source.catch(stop)
      return source
    }
  })
