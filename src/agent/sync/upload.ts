import type { Entry } from "../../domain/entry.ts"
import { type RelPath, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { malformed } from "../../domain/wire-error.ts"
import { quietly } from "../../fs/disk.ts"
import { UnsteadyError } from "../../fs/hash.ts"
import { Stage } from "../../fs/stage.ts"
import { WriterThread } from "../../fs/writer-thread.ts"
import { readRecords } from "../../wire/records.ts"
import type { Supply } from "./supply.ts"
import type { SyncTask } from "./task.ts"

/** Starting one takes as long as writing several hundred files. */
const LEAST_WORTH_A_THREAD = 1500

/** Gathers in the stage everything that differs, from the client and from the box itself. */
export class Upload {
  readonly stage: Stage
  private readonly helper: WriterThread | undefined
  /** For each file that is to come as a delta, what it is built on. */
  private readonly bases = new Map<RelPath, string>()

  constructor(
    private readonly task: SyncTask,
    private readonly supplies: ReadonlyMap<RelPath, Supply>,
    private readonly slices: Slices,
  ) {
    supplies.forEach((supply, path) => {
      if (supply.from === "client" && supply.basis !== undefined) this.bases.set(path, supply.basis)
    })
    const accepts = (path: RelPath): boolean => supplies.get(path)?.from === "client"
    const time = new Date()
    const isLong = !task.request.dryRun && [...supplies.keys()].filter(accepts).length >= LEAST_WORTH_A_THREAD
    this.helper = isLong ? quietly(() => new WriterThread(time)) : undefined
    this.stage = new Stage(
      task.staging.stage,
      { accepts, basisOf: (path) => this.bases.get(path), target: task.dest.folder, time, helper: this.helper },
      slices,
    )
  }

  receive(body: Buffer): Promise<void> {
    return this.stage.receive((sink) => readRecords(body, sink))
  }

  /** Starts on the signatures while the client's request for them is on its way. */
  signAhead(): void {
    if (this.bases.size > 0) this.task.dest.signatures.signAhead([...this.bases.values()])
  }

  /** A file that went as a delta is likely to do so again. An agent that ends meanwhile does not wait for this. */
  signForNextTime(): void {
    const { dest } = this.task
    if (this.bases.size > 0) dest.signatures.signAhead([...this.bases.keys()].map((path) => under(dest.folder, path)))
  }

  async sign(paths: ReadonlyArray<RelPath>): Promise<void> {
    const { agent, dest } = this.task
    for (const path of paths) {
      const basis = this.bases.get(path)
      const signature = basis && (await dest.signatures.take(basis, this.slices))
      if (signature) await agent.channel.send({ type: "signature", path }, signature)
    }
    await agent.channel.send({ type: "signed" })
  }

  /** Once the client has sent its part. */
  async complete(): Promise<void> {
    await this.stage.settle()
    for (const [path, supply] of this.supplies) {
      const entry = this.task.wanted.get(path) as Entry
      if (supply.from === "nothing") this.stage.makeFolder(path)
      else if (supply.from === "oldStage") this.stage.moveIn(path, entry, supply.file)
      else if (supply.from === "copy") {
        if (!(await this.stage.copyIn(path, entry, supply.file))) throw new UnsteadyError(supply.file)
      } else if (!this.stage.files.has(path)) throw malformed(`no content for ${path}`)
      if (this.slices.isOver()) await this.slices.pause()
    }
  }

  /** Nothing writes in the stage after this. What has arrived stays for the next attempt. */
  async close(): Promise<void> {
    this.stage.close()
    await this.helper?.end()
  }
}
