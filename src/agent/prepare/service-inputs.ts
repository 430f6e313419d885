// The files that a service starts again for.
import { isExecutable } from "../../domain/entry.ts"
import { enclosing, nameOf, parseRelPath, type RelPath, TOP, under } from "../../domain/path.ts"
import { ECOSYSTEMS, isInstallFolder } from "../../ecosystems/all.ts"
import { quietly, readTextIfPresent } from "../../fs/disk.ts"
import type { ServiceSpec } from "../../wire/prepare-messages.ts"
import { madePaths } from "./made.ts"
import { filesMatching } from "./step.ts"
import type { StepTree } from "./tree.ts"

/** Programs that find a project's code by themselves. */
const RUNS_PROJECT =
  /^(node|npm|npx|pnpm|pnpx|yarn|bunx?|deno|tsx|ts-node|python[\d.]*|uvx?|poetry|gunicorn|uvicorn|flask|celery|go|cargo|make|just|java|mvnw?|gradlew?|ruby|bundle|rails|rackup|php|perl|dotnet|mix)$/
const SHELL_SCRIPT = /^#!.*\b(ba|da|k|z)?sh\b/

/** The synced files that a shell line names, and those that its scripts name. Nothing if it may run other code of the project. */
const filesNamedBy = (tree: StepTree, line: string): Array<RelPath> | undefined => {
  const named = new Set<RelPath>()
  const made = new Set(madePaths(tree))
  const isMade = (path: RelPath): boolean => made.has(path) || isInstallFolder(path)
  const texts = [line]
  for (const text of texts) {
    const words = text.replace(/(^|\s)#.*/g, "").split(/[\s;&|()<>=`"']+/)
    for (const word of words) {
      if (RUNS_PROJECT.test(nameOf(word as RelPath))) return undefined
      const path = parseRelPath(word.replace(/^\$\{?PWD\}?\//, "")) ?? TOP
      if (path === TOP || named.has(path)) continue
      if (enclosing(path, { has: isMade }) !== undefined || (tree.synced.holdsFolder(path) && word.includes("/")))
        return undefined
      const entry = tree.synced.get(path)
      if (entry === undefined) continue
      named.add(path)
      const content = quietly(() => readTextIfPresent(under(tree.folder, path))) ?? ""
      if (/\.(ba)?sh$/.test(path) || SHELL_SCRIPT.test(content)) texts.push(content)
      else if (isExecutable(entry) || ECOSYSTEMS.some(({ sources }) => sources.test(path))) return undefined
    }
  }
  return [...named]
}

/** A `prepare` line reads migrations and seeds that it need not name, so by default any file may matter to it. */
export const inputsOfService = async (
  tree: StepTree,
  { cmd, prepare, inputs }: ServiceSpec,
): Promise<Array<RelPath>> => {
  if (inputs !== undefined) {
    const matches = await Promise.all(inputs.map((input) => filesMatching(tree, TOP, input, new Set())))
    return [...new Set(matches.flat())].sort()
  }
  return ((prepare === undefined && filesNamedBy(tree, cmd)) || tree.synced.pathsWhere(() => true)).sort()
}
