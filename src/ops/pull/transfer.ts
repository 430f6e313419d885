import { existsSync } from "node:fs"
import * as Effect from "effect/Effect"
import type { Link, LinkError } from "../../box/link.ts"
import type { BoxRef } from "../../box/service.ts"
import type { Stalled } from "../../box/stall.ts"
import { type FsError, PullError } from "../../domain/errors.ts"
import { SENT_PATHS_SHOWN } from "../../domain/limits.ts"
import type { RelPath } from "../../domain/path.ts"
import type { Progress } from "../../domain/progress.ts"
import { Slices } from "../../domain/slices.ts"
import { plural, toMB } from "../../domain/text.ts"
import { removeAll } from "../../fs/disk.ts"
import { Fs, inSlices, onDisk } from "../../fs/service.ts"
import { Stage } from "../../fs/stage.ts"
import { type Folders, place, prepare } from "./apply.ts"
import type { Plan, Step } from "./plan.ts"
import { newPullFolder } from "./records.ts"
import { type Files, fetchInto } from "./remote.ts"
import { keptNote } from "./report.ts"
import type { Target } from "./target.ts"

export interface Transfer {
  readonly box: BoxRef
  readonly link: Link
  readonly path: RelPath
  readonly target: Target
  readonly plan: Plan
  readonly show: (progress: Progress) => void
}

const download = (
  { box, link, path, target, plan, show }: Transfer,
  folder: string,
): Effect.Effect<Files, LinkError | Stalled> => {
  const wanted = new Map(plan.steps.map(({ path, entry }) => [path, entry]))
  const stage = new Stage(folder, { accepts: (path) => wanted.has(path), target: target.folder }, new Slices())
  const totalMB = toMB(plan.steps.reduce((sum, { entry }) => sum + entry.size, 0))
  let done = 0
  const onData = (bytes: number): void => {
    done += bytes
    const doneMB = Math.min(toMB(done), totalMB)
    show({ phase: "downloading", message: `downloading ${doneMB} of ${totalMB} MB`, doneMB, totalMB })
  }
  onData(0)
  const distance = box.kind === "local" || box.kind === "dir" ? "same" : "far"
  return Effect.ensuring(
    fetchInto(stage, link, { path, isFile: target.name !== undefined, distance }, wanted, onData),
    Effect.sync(() => stage.close()),
  ).pipe(Effect.as(stage.files))
}

const placeAll = (
  plan: Plan,
  steps: ReadonlyArray<Step>,
  folders: Folders,
): Effect.Effect<void, FsError | PullError> => {
  const placed: Array<RelPath> = []
  return Effect.mapError(
    onDisk(() => place(steps, folders, (path) => placed.push(path))),
    (cause) =>
      placed.length === 0
        ? cause
        : new PullError({
            message: [
              `PULLED IN PART: ${placed.length} of ${plural(steps.length, "file")} arrived.`,
              cause.message,
              ...keptNote(plan, folders.kept),
            ].join(" "),
            paths: steps.slice(placed.length, placed.length + SENT_PATHS_SHOWN).map(({ path }) => path),
            cause,
          }),
  )
}

export interface Transferred {
  /** As they arrived, which is newer than the list if they changed on the box meanwhile. */
  readonly received: Files
  readonly notes: ReadonlyArray<string>
}

/** Receives everything outside the target, then renames it in. */
export const transfer = (job: Transfer): Effect.Effect<Transferred, LinkError | Stalled | FsError | PullError, Fs> =>
  Effect.acquireUseRelease(
    Effect.flatMap(Fs, ({ home }) => onDisk(() => newPullFolder(home))),
    (own) =>
      Effect.gen(function* () {
        const folders = { target: job.target.folder, stage: `${own}/incoming`, kept: `${own}/replaced` }
        const received = yield* download(job, folders.stage)
        job.show({ phase: "applying", message: `applying ${plural(job.plan.steps.length, "file")}` })
        const steps = yield* inSlices((slices) => prepare(job.plan, received, folders, slices))
        yield* placeAll(job.plan, steps, folders)
        return { received, notes: keptNote(job.plan, folders.kept) }
      }),
    (own) => Effect.ignore(onDisk(() => removeAll(existsSync(`${own}/replaced`) ? `${own}/incoming` : own))),
  )
