import { closeSync, fstatSync } from "node:fs"
import type { Entry } from "../../domain/entry.ts"
import type { RelPath } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { malformed } from "../../domain/wire-error.ts"
import { ifPresent } from "../../fs/disk.ts"
import { openToRead, UnsteadyError } from "../../fs/hash.ts"
import { Stage } from "../../fs/stage.ts"
import { readRecords } from "../../wire/records.ts"
import { signatureOf } from "../../wire/signature.ts"
import type { Supply } from "./supply.ts"
import type { SyncTask } from "./task.ts"

/** Gathers in the stage everything that differs, from the client and from the box itself. */
export class Upload {
  readonly stage: Stage

  constructor(
    private readonly task: SyncTask,
    private readonly supplies: ReadonlyMap<RelPath, Supply>,
    private readonly slices: Slices,
  ) {
    const accepts = (path: RelPath): boolean => supplies.get(path)?.from === "client"
    this.stage = new Stage(
      task.workspace.stage,
      { accepts, basisOf: (path) => this.basisOf(path), target: task.dest.folder, time: new Date() },
      slices,
    )
  }

  receive(body: Buffer): Promise<void> {
    return this.stage.receive((sink) => readRecords(body, sink))
  }

  async sign(paths: ReadonlyArray<RelPath>): Promise<void> {
    const { channel } = this.task.agent
    for (const path of paths) {
      const basis = this.basisOf(path)
      const fd = basis === undefined ? undefined : ifPresent(() => openToRead(basis))
      if (fd === undefined) continue
      try {
        await channel.send({ type: "signature", path }, await signatureOf(fd, fstatSync(fd).size, this.slices))
      } finally {
        closeSync(fd)
      }
    }
    await channel.send({ type: "signed" })
  }

  /** Once the client has sent its part. */
  async complete(): Promise<void> {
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

  private basisOf(path: RelPath): string | undefined {
    const supply = this.supplies.get(path)
    return supply?.from === "client" ? supply.basis : undefined
  }
}
