// The command that tests a folder, for a caller who names none.
import { posix } from "node:path"
import { type Manifests, usualTestCommand } from "./installers.ts"
import { child, foldersOf, isWithin, type RelPath, relativeTo, TOP } from "./path.ts"
import { shellLine } from "./text.ts"
import type { Tree } from "./tree.ts"

const PYTEST = "python3 -m pytest"
const GO_TEST = "go test ./..."

/** These look for their project in the folders above by themselves. */
const FINDS_ITS_PROJECT = /^(?:npm|pnpm|yarn|bun run|cargo) test[\w -]*$/

const isPythonTest = (path: RelPath): boolean => /(?:^|\/)test_[^/]*\.py$|_test\.py$/.test(path)

const isGoTest = (path: RelPath): boolean => path.endsWith("_test.go")

/** A line to run in `folder`, which may lie anywhere inside a project. `declared` is the command for the top. */
export const testCommandIn = (
  folder: RelPath,
  manifests: Manifests,
  tree: Tree,
  declared?: string,
): string | undefined => {
  const holds = (isTest: (path: RelPath) => boolean, place: RelPath = folder): boolean =>
    tree.pathsNamed(isTest).some((path) => isWithin(path, place))
  const around = [folder, ...foldersOf(folder).reverse(), TOP]
  const home = (declared === undefined && around.find((place) => usualTestCommand(manifests, place))) || TOP
  const cmd = declared ?? usualTestCommand(manifests, home) ?? (holds(isPythonTest, TOP) ? PYTEST : undefined)
  if (cmd === undefined || home === folder) return cmd
  const hasOtherPackage = around.slice(0, around.indexOf(home)).some((place) => tree.has(child(place, "package.json")))
  if ((FINDS_ITS_PROJECT.test(cmd) && !hasOtherPackage) || (cmd === GO_TEST && holds(isGoTest))) return cmd
  const tests = cmd.endsWith("pytest") && holds(isPythonTest) ? ` ${shellLine([`./${relativeTo(home, folder)}`])}` : ""
  const isOneCommand = !/[;&|\n]/.test(cmd)
  return `cd ${posix.relative(`/${folder}`, `/${home}`)}${isOneCommand ? " &&" : ";"} ${cmd}${tests}`
}
