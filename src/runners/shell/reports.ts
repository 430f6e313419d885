// The outermost shell's last duty: to read the JUnit reports, each as a run of the part that wrote it.
import { dirname } from "node:path"
import type { Span } from "./family.ts"
import { emitRun, type Surroundings } from "./open-part.ts"

/** Where parts ran side by side or one within another, the likeliest writer comes first. */
const LIKELIEST: ReadonlyArray<Span["role"]> = ["reporter", "heard", "unheard", "other"]

/** `folder` is the one that the command ran in. */
export const addReports = async (around: Surroundings, folder: string, sinceMs: number): Promise<void> => {
  const { heard, settings, family, clean } = around
  const { tree, reports: globs = [] } = settings
  if (settings.cover) (await import("../cover/reports.ts")).addCoverReports(dirname(__dirname), settings, sinceMs)
  const spans = family.spans().sort((a, b) => LIKELIEST.indexOf(a.role) - LIKELIEST.indexOf(b.role))
  heard.catchUp()
  const isWanted = ({ role }: Span): boolean =>
    globs.length > 0 || role === "reporter" || role === "unheard" || heard.runs.size === 0
  // Looking for them takes a walk through the tree.
  const likeliest = spans.find(isWanted)
  if (likeliest === undefined) return
  const [{ findReports }, { ReportsReader }] = await Promise.all([
    import("../junit/find.ts"),
    import("../junit/read.ts"),
  ])
  const { reports, shortfalls } = findReports({ tree, folder, globs, sinceMs })
  const writerOf = (writtenMs: number): Span =>
    spans.find(({ fromMs, toMs }) => fromMs <= writtenMs && writtenMs <= toMs) ?? likeliest
  const writers = reports.map(({ writtenMs }) => writerOf(writtenMs))
  const reader = new ReportsReader(tree, clean)
  for (const span of new Set([...writers, likeliest].filter(isWanted))) {
    const paths = reports.filter((_, at) => writers[at] === span).map(({ path }) => path)
    const run = reader.read(paths, heard.runsWithin(span.part), span === likeliest ? shortfalls : [], span.gaps)
    if (run !== undefined) emitRun(around, `${span.part}-reports`, span.part, folder, run)
  }
}
