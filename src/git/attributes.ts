import { readFileSync } from "node:fs"
import { child, parentOf, type RelPath, TOP } from "../domain/path.ts"
import { DiskView } from "../fs/disk-view.ts"
import type { Repository } from "./repository.ts"

/** How git might change a file (line endings, or a clean filter) before it hashes it. */
export type Cleaning = "nothing" | "lineEndings" | "anything"

interface CleaningRule {
  /** The suffix, in lower case, of every path that this attributes line can match. */
  readonly ending: string
  readonly cleaning: Cleaning
}

const rulesIn = (text: string): Array<CleaningRule> =>
  text.split("\n").flatMap((line) => {
    const [pattern = "", ...attributes] = line.trim().split(/\s+/)
    const sets = (names: RegExp): boolean => attributes.some((attribute) => names.test(attribute))
    const isFiltered = sets(/^(filter=|ident$|working-tree-encoding=)/)
    if (pattern.startsWith("#") || !(isFiltered || sets(/^(text|eol|crlf)\b/))) return []
    const ending = /^(\[attr\]|")/.test(pattern) ? "" : (pattern.split(/[*?\]/\\]/).pop() as string)
    return [{ ending: ending.toLowerCase(), cleaning: isFiltered ? "anything" : "lineEndings" }]
  })

const outerText = (file: string): string => {
  try {
    return readFileSync(file, "utf8")
  } catch {
    // Git does without an attributes file that it cannot read.
    return ""
  }
}

/** The attributes that come from outside the working tree. */
export const outerAttributes = (repository: Repository): Array<string> =>
  repository.outerFiles.attributes.map(outerText)

/** Judges files from the attribute files alone, with no git process. When unsure it assumes more cleaning, so that git is asked. */
export const guessCleaning = (repository: Repository): ((path: RelPath) => Cleaning) => {
  const disk = new DiskView(repository.top)
  const byFolder = new Map<RelPath, Array<CleaningRule>>()
  const rulesFor = (folder: RelPath): Array<CleaningRule> => {
    let rules = byFolder.get(folder)
    if (rules === undefined) {
      const above = folder === TOP ? outerAttributes(repository).flatMap(rulesIn) : rulesFor(parentOf(folder))
      rules = [...above, ...rulesIn(disk.read(child(folder, ".gitattributes"))?.toString() ?? "")]
      byFolder.set(folder, rules)
    }
    return rules
  }
  const convertsAll = repository.config.isOn("core.autocrlf") || repository.config.get("core.autocrlf") === "input"
  return (path) => {
    const whole = child(repository.prefix, path)
    const rules = rulesFor(parentOf(whole)).filter(({ ending }) => whole.toLowerCase().endsWith(ending))
    if (rules.some(({ cleaning }) => cleaning === "anything")) return "anything"
    return convertsAll || rules.length > 0 ? "lineEndings" : "nothing"
  }
}
