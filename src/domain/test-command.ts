// The command that tests a folder, for a caller who names none.
import { posix } from "node:path"
import { type Manifests, usualTestCommand } from "./installers.ts"
import { foldersOf, isWithin, type RelPath, relativeTo, TOP } from "./path.ts"
import { shellLine } from "./text.ts"
import type { Tree } from "./tree.ts"

const PYTEST = "python3 -m pytest"

/** These look for their project in the folders above by themselves. */
const FINDS_ITS_PROJECT = /^(?:npm|pnpm|yarn|bun run|cargo) test\b/

const isPythonTest = (path: RelPath): boolean => /(?:^|\/)test_[^/]*\.py$|_test\.py$/.test(path)

const isGoTest = (path: RelPath): boolean => path.endsWith("_test.go")

/** A line to run in `folder`, which may lie anywhere inside a project. */
export const testCommandIn = (folder: RelPath, manifests: Manifests, tree: Tree): string | undefined => {
  const holds = (isTest: (path: RelPath) => boolean, place: RelPath = folder): boolean =>
    tree.pathsNamed(isTest).some((path) => isWithin(path, place))
  const around = [folder, ...foldersOf(folder).reverse(), TOP]
  const found = around.find((place) => usualTestCommand(manifests, place) !== undefined)
  const [home, cmd] =
    found === undefined
      ? [TOP, holds(isPythonTest, TOP) ? PYTEST : undefined]
      : [found, usualTestCommand(manifests, found)]
  if (cmd === undefined || home === folder || FINDS_ITS_PROJECT.test(cmd)) return cmd
  if (cmd.startsWith("go ") && holds(isGoTest)) return cmd
  const tests = cmd.endsWith(" pytest") && holds(isPythonTest) ? ` ${shellLine([`./${relativeTo(home, folder)}`])}` : ""
  return `cd ${posix.relative(`/${folder}`, `/${home}`)} && ${cmd}${tests}`
}
