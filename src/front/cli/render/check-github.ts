// A check's findings as GitHub Actions' workflow commands, which show as annotations on the pull request.
import { stripVTControlCharacters } from "node:util"
import type { CheckResult } from "../../../domain/check.ts"
import { printable } from "../../../domain/text.ts"

interface Place {
  readonly file?: string | undefined
  readonly line?: number | undefined
  readonly endLine?: number | undefined
}

const annotation = (level: "error" | "warning", title: string, message: string, place: Place = {}): string => {
  const { file, line, endLine } = place
  // A whole file is a hunk of line 0.
  const given = Object.entries({ title, file, ...(file && line && { line, endLine }) }).filter(([, value]) => value)
  const properties = given.map(
    ([name, value]) => `${name}=${printable(String(value)).replace(/[%:,]/g, encodeURIComponent)}`,
  )
  const lines = stripVTControlCharacters(message).replaceAll("\t", "  ").split(/\r?\n/).map(printable)
  return `::${level} ${properties.join(",")}::${lines.join("\n").replace(/[%\n]/g, encodeURIComponent)}`
}

/** GitHub shows only the first ten of each level, so the most telling come first. */
export const checkAnnotations = (result: CheckResult): Array<string> => {
  const { failures, culprits = [], doubts = [], oldTests, untested = [], ok } = result
  const hunks = culprits.flatMap(({ test, hunks }) => hunks.map((hunk) => ({ test, ...hunk })))
  const byPlace = new Map(hunks.toReversed().map((hunk) => [`${hunk.path}:${hunk.startLine}`, hunk]))
  return [
    ...[...byPlace.values()].map(({ test, path, startLine, endLine }) =>
      annotation("error", "This change breaks a test", test, { file: path, line: startLine, endLine }),
    ),
    ...failures.map(({ test, message, file, line }) =>
      annotation("error", test, message || "It fails.", { file, line }),
    ),
    ...doubts.map(({ code, message }) => annotation(ok ? "warning" : "error", `Doubt: ${code}`, message)),
    // Its line is one of the old version.
    ...(oldTests?.rewritten ?? []).map(({ test, message, file }) =>
      annotation("warning", `Rewritten: ${test}`, `The old version fails on this code.\n${message}`, { file }),
    ),
    ...untested.map(({ path, startLine, endLine }) =>
      annotation("warning", "Untested", "No test ran these changed lines.", { file: path, line: startLine, endLine }),
    ),
  ]
}
