import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import type { CommandStart } from "../domain/events.ts"
import type { UnfinishedResult } from "../domain/jobs.ts"
import type { Unworded } from "../domain/notes.ts"

/** So many results of finished work are kept. */
const MOST_KEPT = 100

/** Any typed error, since any operation can be a job. */
export type JobFault = Error & { readonly _tag: string }

/** An operation that goes on in this process after its call has returned. */
export interface OwnJob<A = object, E = JobFault> {
  readonly jobId: string
  readonly boxKey: string
  readonly cmd: string
  readonly startedAt: number
  /** The command whose log stands for the job's, once one has started. */
  readonly command: () => CommandStart | undefined
  readonly soFar: () => Unworded<UnfinishedResult>
  readonly fiber: Fiber.RuntimeFiber<A, E>
}

export interface OwnJobs {
  /** Starts work that only its own end, a stop or the release of the layer ends. */
  readonly start: <A extends object, E extends JobFault, R>(
    about: Omit<OwnJob, "fiber">,
    work: Effect.Effect<A, E, R>,
  ) => Effect.Effect<OwnJob<A, E>, never, R>
  readonly forget: (jobId: string) => void
  /** By id, the oldest first. */
  readonly all: ReadonlyMap<string, OwnJob>
}

export const isGoingOn = ({ fiber }: OwnJob): boolean => fiber.unsafePoll() === null

export const makeOwnJobs: Effect.Effect<OwnJobs, never, Scope.Scope> = Effect.map(FiberSet.make(), (fibers) => {
  const all = new Map<string, OwnJob>()
  return {
    all,
    forget: (jobId) => void all.delete(jobId),
    start: (about, work) =>
      Effect.map(FiberSet.run(fibers, Effect.interruptible(work)), (fiber) => {
        all.set(about.jobId, { ...about, fiber })
        const finished = [...all.values()].filter((job) => !isGoingOn(job))
        for (const { jobId } of finished.slice(0, -MOST_KEPT)) all.delete(jobId)
        return { ...about, fiber }
      }),
  }
})
