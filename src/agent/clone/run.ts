import * as Micro from "effect/Micro"
import { CloneError, CloneTimeoutError } from "../../domain/clone-errors.ts"
import type { RelPath } from "../../domain/path.ts"
import { messageOf, someOf } from "../../domain/text.ts"
import { randomId } from "../../fs/disk.ts"
import type { CloneOutcome } from "../../wire/clone-messages.ts"
import type { Agent } from "../context.ts"
import { LONGEST_TIMER_MS } from "../timer.ts"
import { type CloneDraft, makeDraft } from "./draft.ts"
import { type CloneStrategy, METHODS } from "./methods.ts"
import type { CloneItem, TreePair } from "./plan.ts"

// Micro is Effect's small runtime: the full one would add 120 kB to the agent and 35 ms to each clone.

export interface CloneRun {
  readonly agent: Agent
  readonly trees: TreePair
  readonly items: ReadonlyArray<CloneItem>
  readonly workFolder: string
  readonly timeoutMs: number
  readonly land: (item: CloneItem, draft: CloneDraft) => void
}

const draftBy = (
  { agent, trees, workFolder }: CloneRun,
  item: CloneItem,
  method: CloneStrategy,
): Micro.Micro<CloneDraft, unknown> =>
  Micro.tryPromise({
    try: (signal) => makeDraft(trees, item, method, `${workFolder}/${randomId()}`, { signal, beat: agent.beat }),
    catch: (cause) => cause,
  })

/** Tries each method that the item allows, and fails as the last one did. */
const cloneOne = (cloning: CloneRun, item: CloneItem): Micro.Micro<void, unknown> =>
  METHODS.filter(({ name }) => name !== "hardlink" || !item.copied.includes(item.path))
    .map((method) => draftBy(cloning, item, method))
    .reduce((better, fallback) => Micro.catchAll(better, () => fallback))
    .pipe(Micro.flatMap((draft) => Micro.try({ try: () => cloning.land(item, draft), catch: (cause) => cause })))

const cloneAll = (cloning: CloneRun, left: Set<RelPath>): Micro.Micro<void, CloneError | CloneTimeoutError> => {
  const { items, timeoutMs } = cloning
  const failed = (cause: unknown): CloneError =>
    new CloneError({ message: `Cloning ${someOf([...left])} failed: ${messageOf(cause)}`, paths: [...left], cause })
  const timedOut = (): CloneTimeoutError =>
    new CloneTimeoutError({
      message: `Cloning ${someOf([...left])} was stopped after ${timeoutMs} ms`,
      paths: [...left],
      timeoutMs,
    })
  return Micro.forEach(items, (item) => Micro.map(cloneOne(cloning, item), () => left.delete(item.path)), {
    discard: true,
  }).pipe(
    Micro.mapError(failed),
    Micro.timeoutOrElse({ duration: Math.min(timeoutMs, LONGEST_TIMER_MS), onTimeout: () => Micro.failSync(timedOut) }),
  )
}

/** Lands the items in turn, and gives the error that ended that early. It rejects if the client leaves. */
export const cloneItems = (cloning: CloneRun): Promise<CloneOutcome["error"]> => {
  const left = new Set(cloning.items.map((item) => item.path))
  const outcome = Micro.match(cloneAll(cloning, left), {
    onSuccess: () => undefined,
    onFailure: ({ _tag, message, paths }) => ({ tag: _tag, message, paths: paths as Array<RelPath> }),
  })
  const { ended } = cloning.agent.channel
  return Micro.runPromise(outcome, { signal: ended }).finally(() => ended.throwIfAborted())
}
