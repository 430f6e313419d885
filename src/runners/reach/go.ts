// What the tests of each Go package reach. Only Go files are told of, so an edit to any other runs every test.
import { readdirSync } from "node:fs"
import { relative, resolve } from "node:path"
import { eventWriter } from "../emit.ts"
import { FOLDER } from "../wrapped/child.ts"
import { sourceOf } from "../wrapped/source.ts"
import { ANYTHING, EVERY_TEST } from "./reading.ts"

interface Package {
  readonly ImportPath: string
  readonly Dir?: string
  readonly Standard?: boolean
  readonly GoFiles?: ReadonlyArray<string>
  readonly Imports?: ReadonlyArray<string>
  readonly Deps?: ReadonlyArray<string>
}

/** For `go list`: each test binary, and all that it is built from. */
export const LISTING_FLAGS = ["-deps", "-test", "-json=ImportPath,Dir,Standard,GoFiles,Imports,Deps"]

/** Through these a test may use other code than its own. Libraries import the second kind for their types alone. */
const LEADS_OUT = new Set(["os/exec", "plugin", "net", "C"])
const LEADS_OUT_OF_PROJECT = new Set(["net/http", "net/rpc", "database/sql"])

const isTestFile = (name: string): boolean => name.endsWith("_test.go")

const inTree = (tree: string, files: ReadonlyArray<string>): Array<string> =>
  files.filter((file) => file.startsWith(`${tree}/`)).map((file) => relative(tree, file))

/** The test files of a folder make one program, so each reaches what any of them does. */
const tell = (tree: string, folder: string, reads: ReadonlyArray<string>): void => {
  const tests = inTree(
    tree,
    readdirSync(folder)
      .filter(isTestFile)
      .map((name) => resolve(folder, name)),
  )
  const [first] = tests
  if (first === undefined) return
  eventWriter(FOLDER)(
    ...tests.map((reader) => ({ reader, reads: first })),
    ...reads.map((path) => ({ reader: first, reads: path })),
  )
}

/** Without a listing, any test may be built from any file. */
export const tellImports = (tree: string, listing: string | undefined): void => {
  if (listing === undefined) eventWriter(FOLDER)({ reader: EVERY_TEST, reads: ANYTHING })
  const packages: Array<Package> = JSON.parse(`[${listing?.replace(/^\}\n(?=\{)/gm, "},") ?? ""}]`)
  const byPath = new Map(packages.map((each) => [each.ImportPath, each]))
  const reachOf = ({ Dir = "", GoFiles = [], Imports = [], Standard }: Package): Array<string> => {
    const files = inTree(
      tree,
      GoFiles.map((name) => resolve(Dir, name)),
    )
    const leadsOut = (name: string): boolean =>
      LEADS_OUT.has(name) || (files.length > 0 && LEADS_OUT_OF_PROJECT.has(name))
    return !Standard && Imports.some(leadsOut) ? [ANYTHING] : files
  }
  for (const { ImportPath, Dir, Deps = [] } of packages)
    if (ImportPath.endsWith(".test") && Dir !== undefined)
      tell(tree, Dir, Deps.flatMap((path) => byPath.get(path) ?? []).flatMap(reachOf))
}

/** `log` is what a binary wrote for `-test.testlogfile`. A test may read Go files as data, as that of a generator does. */
export const tellOpened = (tree: string, log: string): void => {
  let folder = process.cwd()
  const opened = new Set<string>()
  for (const [, verb, path = ""] of sourceOf(log).matchAll(/^(chdir|open) (.+)$/gm))
    if (verb === "chdir") folder = path
    else if (path.endsWith(".go")) opened.add(resolve(folder, path))
  if (opened.size > 0) tell(tree, process.cwd(), inTree(tree, [...opened]))
}
