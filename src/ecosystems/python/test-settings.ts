// pytest's settings, where they share a file with others.
import { nameOf, type RelPath } from "../../domain/path.ts"

const isOfPytest = (section: string): boolean => /^\[tool[.:]pytest[.\]]/.test(section)

const sectionsOf = (text: string): Array<string> =>
  text
    .replace(/^\uFEFF/, "")
    .split(/^(?=\[\[?[\w.:" -]+\]\]?\s*(?:#.*)?$)/m)
    .map((section) => `${section.trimEnd()}\n\n`)

export const testSettingsBack = (path: RelPath, before: string, after: string): string | undefined => {
  if (!["pyproject.toml", "setup.cfg"].includes(nameOf(path))) return undefined
  const old = sectionsOf(before).filter(isOfPytest).join("")
  const sections = sectionsOf(after)
  if (old === sections.filter(isOfPytest).join("")) return undefined
  return sections.filter((section) => !isOfPytest(section)).join("") + old
}
