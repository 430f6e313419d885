// The projects of a repository. Only the client loads this, since its two parsers would slow the agent's start.
import micromatch from "micromatch"
import { parse as parseYaml } from "yaml"
import { enclosing, isWithin, type RelPath, relativeTo, TOP } from "../domain/path.ts"
import type { Tree } from "../domain/tree.ts"
import { ECOSYSTEMS, isTestFile, outermostFirst } from "./all.ts"
import { type Ecosystem, isSample, type Manifests } from "./ecosystem.ts"
import { makeTest } from "./test-command.ts"

/** One package, or a workspace with its members. */
export interface RepositoryProject {
  readonly dir: RelPath
  /** None for a top folder that has only a Makefile. */
  readonly ecosystem: Ecosystem["name"] | undefined
  /** A line to run in `dir`. */
  readonly testCommand: string | undefined
}

const foldersOfProjects = (ecosystem: Ecosystem, manifests: Manifests, tree: Tree): Array<RelPath> => {
  const { folderOfTest, members, testFiles } = ecosystem
  const declared = new Set(ecosystem.folders(manifests))
  const tests = tree.pathsNamed(isTestFile).filter((path) => testFiles.test(path))
  const undeclared = folderOfTest
    ? tests.filter((path) => enclosing(path, declared) === undefined).map(folderOfTest)
    : []
  const holds = (outer: RelPath, dir: RelPath): boolean => {
    if (!isWithin(dir, outer)) return false
    if (!declared.has(dir)) return true
    const globs = (members?.(manifests, outer, parseYaml) ?? []).map((glob) => glob.replace(/\/+$/, ""))
    return globs.some((glob) => !glob.startsWith("!")) && micromatch([relativeTo(outer, dir)], globs).length > 0
  }
  const found: Array<RelPath> = []
  for (const dir of [...new Set([...declared, ...undeclared])].sort(outermostFirst))
    if (!isSample(dir) && !found.some((outer) => holds(outer, dir))) found.push(dir)
  return found
}

/** Outermost first. Examples and fixtures are no projects. */
export const projectsOf = (manifests: Manifests, tree: Tree): Array<RepositoryProject> => {
  const projects: Array<RepositoryProject> = ECOSYSTEMS.flatMap((ecosystem) =>
    foldersOfProjects(ecosystem, manifests, tree).map((dir) => ({
      dir,
      ecosystem: ecosystem.name,
      testCommand: ecosystem.testCommand(manifests, dir) ?? makeTest(manifests, dir),
    })),
  )
  const byMake = projects.some(({ dir }) => dir === TOP) ? undefined : makeTest(manifests, TOP)
  if (byMake !== undefined) projects.push({ dir: TOP, ecosystem: undefined, testCommand: byMake })
  return projects.sort((a, b) => outermostFirst(a.dir, b.dir))
}

/**
 * The projects that own these paths. Code and manifests belong to the innermost project of their own ecosystem. Any
 * other file belongs to all in the innermost folder that has one, or to those of them that can be tested.
 */
export const projectsTouched = (
  projects: ReadonlyArray<RepositoryProject>,
  paths: Iterable<RelPath>,
): Array<RepositoryProject> => {
  const ownersOf = (path: RelPath): Array<RepositoryProject> => {
    const around = projects.filter(({ dir }) => isWithin(path, dir))
    const kind = ECOSYSTEMS.find(({ sources, manifests }) => sources.test(path) || manifests.test(path))
    const own = kind && around.findLast(({ ecosystem }) => ecosystem === kind.name)
    if (own !== undefined) return [own]
    const innermost = around.filter(({ dir }) => dir === around.at(-1)?.dir)
    const tested = innermost.filter(({ testCommand }) => testCommand !== undefined)
    return tested.length > 0 ? tested : innermost
  }
  const touched = new Set([...paths].flatMap(ownersOf))
  return projects.filter((project) => touched.has(project))
}
