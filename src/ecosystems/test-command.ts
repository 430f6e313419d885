// The command that tests a folder, for a caller who names none.
import { posix } from "node:path"
import { child, foldersOf, isWithin, type RelPath, relativeTo, TOP } from "../domain/path.ts"
import { shellLine } from "../domain/text.ts"
import type { Tree } from "../domain/tree.ts"
import { ECOSYSTEMS, isTestFile } from "./all.ts"
import { type Ecosystem, type Manifests, textAt } from "./ecosystem.ts"
import { go } from "./go/go.ts"
import { PACKAGE_FILE } from "./node/package.ts"
import { python } from "./python/python.ts"

export const makeTest = (manifests: Manifests, dir: RelPath): string | undefined =>
  /^test *:/m.test(textAt(manifests, dir, "Makefile")) ? "make test" : undefined

/** How the project in `dir` is usually tested. */
export const usualTestCommand = (manifests: Manifests, dir: RelPath = TOP): string | undefined =>
  ECOSYSTEMS.filter(({ folders }) => folders(manifests).includes(dir))
    .map(({ testCommand }) => testCommand(manifests, dir))
    .find(Boolean) ?? makeTest(manifests, dir)

/** These look for their project in the folders above by themselves. */
const FINDS_ITS_PROJECT = /^(?:npm|pnpm|yarn|bun run|cargo) test[\w -]*$/

/** A line to run in `folder`, which may lie anywhere inside a project. `declared` is the command for the top. */
export const testCommandIn = (
  folder: RelPath,
  manifests: Manifests,
  tree: Tree,
  declared?: string,
): string | undefined => {
  const hasTests = ({ testFiles }: Ecosystem, place: RelPath): boolean =>
    tree.pathsNamed(isTestFile).some((path) => testFiles.test(path) && isWithin(path, place))
  const around = [folder, ...foldersOf(folder).reverse(), TOP]
  const home = (declared === undefined && around.find((place) => usualTestCommand(manifests, place))) || TOP
  const cmd =
    declared ??
    usualTestCommand(manifests, home) ??
    (hasTests(python, TOP) ? python.testCommand(manifests, TOP) : undefined)
  if (cmd === undefined || home === folder) return cmd
  const hasOtherPackage = around.slice(0, around.indexOf(home)).some((place) => tree.has(child(place, PACKAGE_FILE)))
  if (FINDS_ITS_PROJECT.test(cmd) && !hasOtherPackage) return cmd
  if (cmd === go.testCommand(manifests, home) && hasTests(go, folder)) return cmd
  const isNarrowed = cmd.endsWith("pytest") && hasTests(python, folder)
  const tests = isNarrowed ? ` ${shellLine([`./${relativeTo(home, folder)}`])}` : ""
  const isOneCommand = !/[;&|\n]/.test(cmd)
  return `cd ${posix.relative(`/${folder}`, `/${home}`)}${isOneCommand ? " &&" : ";"} ${cmd}${tests}`
}
