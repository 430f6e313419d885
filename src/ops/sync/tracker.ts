import type { RelPath } from "../../domain/path.ts"
import type { Phase, Progress } from "../../domain/progress.ts"
import { plural, toMB } from "../../domain/text.ts"

/** `unknown`: the box was told to apply, and has not been heard from since. */
export type DestState = "old" | "unknown" | "partial"

/** How far the sync of one tree has come, over all of its attempts. Progress and errors are told from it. */
export class Tracker {
  phase: Phase = "selecting"
  destState: DestState = "old"
  /** The files that are to go, once the box has said which. */
  files: ReadonlyArray<RelPath> = []
  /** Files that an attempt which was cut short may have written. */
  perhapsWritten: ReadonlyArray<RelPath> = []
  upload = { doneBytes: (): number => 0, totalBytes: 0, files: 0 }
  uploadedBytes = 0
  retriedBecause: string | undefined

  constructor(
    public remotePath: string,
    private readonly isBaseline: boolean,
  ) {}

  beginAttempt(): void {
    this.phase = "selecting"
    if (this.destState !== "old") this.perhapsWritten = [...this.perhapsWritten, ...this.files]
  }

  progress(): Progress {
    const { phase, upload } = this
    const suffix = this.isBaseline ? " (baseline)" : ""
    if (phase !== "uploading") return { phase, message: phase + suffix }
    const [doneMB, totalMB] = [toMB(Math.min(upload.doneBytes(), upload.totalBytes)), toMB(upload.totalBytes)]
    const message = `uploading ${doneMB} of ${totalMB} MB in ${plural(upload.files, "file")}${suffix}`
    return { phase, message, doneMB, totalMB }
  }
}
