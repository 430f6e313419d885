// The outermost shell's last duty: to read JUnit reports, where nothing else accounts for a part.
import type { HeardPart } from "./heard.ts"
import { emitRun, type Surroundings } from "./open-part.ts"
import { planOf } from "./plan.ts"
import { isChore } from "./programs.ts"

const isWork = ({ name }: HeardPart): boolean => planOf(name).parts.some(({ words }) => !isChore(words))

/** `folder` is the one that the command ran in. */
export const addReports = async (around: Surroundings, folder: string, sinceMs: number): Promise<void> => {
  const { heard, settings, family, clean } = around
  heard.catchUp()
  const parts = [...heard.parts.values()]
  const parents = new Set(parts.map(({ parent }) => parent))
  const leaves = parts.filter(({ id, isBuiltin, exitCode }) => exitCode !== undefined && !isBuiltin && !parents.has(id))
  const unheard = leaves.filter(({ id }) => heard.runsOf(id).length === 0)
  const globs = settings.reports ?? []
  const candidates = unheard.length > 0 || globs.length === 0 ? unheard : leaves
  const owner =
    candidates.findLast(({ exitCode }) => exitCode !== 0) ?? candidates.findLast(isWork) ?? candidates.at(-1)
  // Looking for them takes a walk through the tree.
  if (owner === undefined || (!isWork(owner) && heard.runs.size > 0 && globs.length === 0)) return
  const { readReports } = await import("../junit/read.ts")
  const run = readReports(
    { tree: settings.tree, folder, globs, sinceMs },
    clean,
    [...heard.runs.values()],
    family.reportGaps(),
  )
  if (run !== undefined) emitRun(around, `${owner.id}-reports`, owner.id, folder, run)
}
