import { mkdirSync, readdirSync } from "node:fs"
import { ifPresent, lstatIfPresent, removeAll } from "../../fs/disk.ts"

const STAGE = "stage-"
const RESUMABLE_MS = 24 * 60 * 60 * 1000

/** Whether a sync was cut short so lately that somebody may still go on with it. */
export const isResumable = (stateFolder: string): boolean =>
  (ifPresent(() => readdirSync(stateFolder)) ?? []).some(
    (name) =>
      name.startsWith(STAGE) && Date.now() - (lstatIfPresent(`${stateFolder}/${name}`)?.mtimeMs ?? 0) < RESUMABLE_MS,
  )

/** The temporary folders of one attempt, in dest's state folder, and what earlier attempts left there. */
export class Staging {
  readonly stage: string
  /** The stages of attempts that were cut short. What arrived in them need not be sent again. */
  readonly oldStages: ReadonlyArray<string>
  private readonly litter: Array<string>

  /** The caller holds the lock, so whatever is there belongs to nobody. */
  constructor(
    private readonly stateFolder: string,
    private readonly token: string,
  ) {
    const named = (test: (name: string) => boolean): Array<string> =>
      names.filter(test).map((name) => `${stateFolder}/${name}`)
    const names = readdirSync(stateFolder)
    this.stage = `${stateFolder}/${STAGE}${token}`
    this.oldStages = named((name) => name.startsWith(STAGE))
    this.litter = named((name) => name.endsWith(".tmp"))
  }

  /** An empty folder that goes at the next sweep. */
  scratch(): string {
    const folder = `${this.stateFolder}/${this.token}.tmp`
    mkdirSync(folder, { recursive: true })
    this.litter.push(folder)
    return folder
  }

  sweep(): void {
    for (const path of [this.stage, ...this.oldStages, ...this.litter.splice(0)]) {
      try {
        removeAll(path)
      } catch {
        // A waiter may be making its draft of the lock, or a dying agent still writing. The next sweep gets it.
      }
    }
  }
}
