import * as v from "valibot"
import { Count, message, Path } from "./fields.ts"

// findReports → (report, data…)…, reportsSent

/** Asks for the JUnit reports that were written in `tree` since a moment by the box's clock. */
export const FindReports = message("findReports", {
  tree: Path,
  sinceMs: Count,
  /** Only those that match this, counted from `cwd`. Without it, each XML file that starts as a report does. */
  named: v.optional(v.object({ cwd: Path, glob: v.string() })),
})

/** The data that follows is this file's. Its path counts from the tree's top. */
export const Report = message("report", { path: v.pipe(v.string(), v.maxLength(4096)) })

/** `isCut`: a limit was reached, so there may be others. */
export const ReportsSent = message("reportsSent", { isCut: v.boolean() })
