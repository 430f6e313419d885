import { type RelPath, under } from "../../domain/path.ts"
import { messageOf } from "../../domain/text.ts"
import { removeAll } from "../../fs/disk.ts"
import type { CloneMethod, CloneOutcome, CloneRequest } from "../../wire/clone-messages.ts"
import type { Agent } from "../context.ts"
import type { CloneDraft } from "./draft.ts"
import { land, workFolderFor } from "./land.ts"
import { type CloneItem, planClone } from "./plan.ts"
import { type CopyStamps, readCopies, stampOf, writeCopies } from "./record.ts"

/** Where several methods ran, the result names the one that the user most needs to know of. */
const MOST_TELLING: ReadonlyArray<CloneMethod> = ["hardlink", "copy", "reflink"]

const cloneLacking = async (
  agent: Agent,
  baseline: RelPath,
  request: CloneRequest,
  scratch: string,
): Promise<CloneOutcome> => {
  const trees = { dest: under(agent.root, request.from), baseline: under(agent.root, baseline) }
  const copies: CopyStamps = request.copy.length === 0 ? new Map() : readCopies(agent.root, baseline)
  const { items, skipped, kept } = planClone(trees, request, copies)
  if (items.length === 0) return { cloned: [], skipped, kept, withPrisma: [] }

  // Taken first, so that an edit made while cloning shows as a change in the next sync.
  const sources = new Map(items.flatMap((item) => item.copied).map((path) => [path, stampOf(under(trees.dest, path))]))
  const landed: Array<CloneItem & CloneDraft> = []
  const landItem = (item: CloneItem, draft: CloneDraft): void => {
    land(draft.place, trees.baseline, item.path)
    landed.push({ ...item, ...draft })
    for (const path of item.copied)
      copies.set(path, { source: sources.get(path) as string, clone: stampOf(under(trees.baseline, path)) })
    if (item.copied.length > 0) writeCopies(agent.root, baseline, copies)
  }
  const { cloneItems } = await import("./run.ts")
  const workFolder = workFolderFor(trees.baseline, scratch)
  try {
    const error = await cloneItems({ agent, trees, items, workFolder, timeoutMs: request.timeoutMs, land: landItem })
    return {
      cloned: landed.map((one) => one.path),
      method: MOST_TELLING.find((method) => landed.some((one) => one.method === method)),
      skipped,
      kept,
      withPrisma: landed.filter((one) => one.hasPrisma).map((one) => one.path),
      error,
    }
  } finally {
    if (workFolder !== scratch) removeAll(workFolder)
  }
}

/**
 * Gives the baseline, at its real place, what it lacks of the request. Effect is loaded only if it lacks something.
 * A failure is part of the outcome, because the baseline's own files are in place. It rejects if the client leaves.
 */
export const cloneIntoBaseline = (
  agent: Agent,
  baseline: RelPath,
  request: CloneRequest,
  scratch: string,
): Promise<CloneOutcome> =>
  cloneLacking(agent, baseline, request, scratch).catch((cause): CloneOutcome => {
    agent.channel.ended.throwIfAborted()
    const paths = [...request.copy, ...request.nodeModules]
    const error = { tag: "CloneError", message: `Cloning could not start: ${messageOf(cause)}`, paths } as const
    return { cloned: [], skipped: [], kept: [], withPrisma: [], error }
  })
