import { describe, expect, it } from "vitest"
import { UNREAD } from "../../src/domain/entry.ts"
import { Tree } from "../../src/domain/tree.ts"

/** A file's content by its path. `undefined` removes it. */
type Files = Record<string, string | undefined>

const entryOf = (content?: string) => (content === undefined ? undefined : { mode: 0o644, hash: content, size: 1 })
const mapOf = (files: Files) => new Map(Object.entries(files).map(([path, content]) => [path, entryOf(content)]))
const isLock = (path: string) => path.endsWith("lock")

const FOLDERS = ["a", "d", "d/e", "n", "n/m"]
const START = { a: "1", "d/b": "1", "d/e/lock": "1" }
const { a: _, ...WITHOUT_A } = START

/** Each row: its steps from START, the files that result, and the folders that hold any. */
const CASES: Array<[string, Files[], Files, string[]]> = [
  ["no change", [{}], START, ["d", "d/e"]],
  ["the same content again", [{ a: "1" }], START, ["d", "d/e"]],
  ["an edit", [{ "d/e/lock": "2" }], { ...START, "d/e/lock": "2" }, ["d", "d/e"]],
  ["an edit, undone", [{ a: "2" }, { a: "1" }], START, ["d", "d/e"]],
  ["a file in new folders", [{ "n/m/lock": "1" }], { ...START, "n/m/lock": "1" }, ["d", "d/e", "n", "n/m"]],
  ["a new file, removed again", [{ "n/m/lock": "1" }, { "n/m/lock": undefined }], START, ["d", "d/e"]],
  ["a removal", [{ a: undefined }], WITHOUT_A, ["d", "d/e"]],
  ["a removal, twice", [{ a: undefined }, { a: undefined }], WITHOUT_A, ["d", "d/e"]],
  ["a removal of what was never there", [{ "d/e/x": undefined }], START, ["d", "d/e"]],
  ["a removal, undone", [{ "d/e/lock": undefined }, { "d/e/lock": "1" }], START, ["d", "d/e"]],
  ["a folder's last file removed", [{ "d/e/lock": undefined }], { a: "1", "d/b": "1" }, ["d"]],
  ["a folder left with only a folder", [{ "d/b": undefined }], { a: "1", "d/e/lock": "1" }, ["d", "d/e"]],
  [
    "a rename inside a folder",
    [{ "d/e/lock": undefined, "d/e/x": "1" }],
    { a: "1", "d/b": "1", "d/e/x": "1" },
    ["d", "d/e"],
  ],
  ["a file that becomes a folder", [{ a: undefined, "a/x": "1" }], { ...WITHOUT_A, "a/x": "1" }, ["a", "d", "d/e"]],
  ["a folder that becomes a file", [{ "d/b": undefined }, { "d/e/lock": undefined, d: "1" }], { a: "1", d: "1" }, []],
]

// A tree shares its base for up to 2,048 edits. These counts put the step that ends the sharing at each place.
describe.each([0, 2046, 2047, 2048, 2049])("a tree with %i earlier edits", (count) => {
  const earlier = mapOf(Object.fromEntries(Array.from({ length: count }, (_, n) => [`other/${n}`, "1"])))
  const own = (tree: Tree) => new Map([...tree.toMap()].filter(([path]) => !earlier.has(path)))

  it.each(CASES)("takes %s", (_, steps, files, folders) => {
    const before = Tree.of(mapOf(START)).with(earlier)
    const expectHolds = (tree: Tree, files: Files, folders: string[]) => {
      expect(own(tree)).toEqual(mapOf(files))
      expect(tree.size).toBe(Object.keys(files).length + count)
      for (const path of Object.keys(Object.assign({}, START, ...steps)))
        expect(tree.get(path)).toEqual(entryOf(files[path]))
      expect(FOLDERS.filter((folder) => tree.holdsFolder(folder))).toEqual(folders)
      expect(tree.pathsNamed(isLock).sort()).toEqual(Object.keys(files).filter(isLock))
    }
    // Asking first fills the caches that the later trees share.
    expectHolds(before, START, ["d", "d/e"])
    const after = steps.reduce((tree, step) => tree.with(mapOf(step)), before)
    expectHolds(after, files, folders)
    expectHolds(before, START, ["d", "d/e"])

    const differing = Object.keys({ ...START, ...files }).filter((path) => START[path] !== files[path])
    const changesTo = (target: Files) => new Map(differing.map((path) => [path, entryOf(target[path])]))
    expect(before.changesTo(after)).toEqual(changesTo(files))
    expect(after.changesTo(before)).toEqual(changesTo(START))
  })
})

it.each([
  ["a new mode", entryOf("1"), { ...entryOf("1"), mode: 0o755 }],
  ["a file that was never read", entryOf(UNREAD), entryOf(UNREAD)],
])("counts %s as a change", (_, old, entry) => {
  const [before, changes] = [Tree.of(new Map([["a", old]])), new Map([["a", entry]])]
  for (const after of [before.with(changes), Tree.of(changes)]) expect(before.changesTo(after)).toEqual(changes)
})
