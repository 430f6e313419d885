import { expect, it } from "vitest"
import { CLOSED_FOLDER } from "../../src/domain/entry.ts"
import { MB } from "../../src/domain/limits.ts"
import { Tree } from "../../src/domain/tree.ts"
import { makePlan } from "../../src/ops/sync/plan.ts"

const file = (hash, size = 10) => ({ mode: 0o644, hash, size })
const mapOf = (object) => new Map(Object.entries(object))
const WANTED = Tree.of(mapOf({ a: file("a"), b: file("b"), big: file("big", 101 * MB), module: CLOSED_FOLDER }))
const seed = { tree: Tree.of(mapOf({ a: file("a"), b: file("other") })) }
const STALE = { theirs: "file", written: "ours" }
const NOTHING = { changed: [], uploads: [], deletions: {}, stale: [], obstacle: undefined }

it.each([
  ["nothing differs", {}, {}],
  ["sorts what differs", { differences: { b: "delta", a: "upload" } }, { changed: ["a", "b"], uploads: ["a", "b"] }],
  ["uploads nothing that the box has", { differences: { big: "onBox" } }, { changed: ["big"] }],
  ["counts no empty folder as a file", { differences: { module: "onBox" } }, {}],
  [
    "refuses past the limit",
    { differences: { big: "upload" } },
    { changed: ["big"], uploads: ["big"], obstacle: { kind: "size" } },
  ],
  ["obeys a raised limit", { differences: { big: "upload" }, maxMB: 101 }, { changed: ["big"], uploads: ["big"] }],
  [
    "lets a dry run pass the limit",
    { differences: { big: "upload" }, dryRun: true },
    { changed: ["big"], uploads: ["big"] },
  ],
  [
    "has a dry run count on the seed",
    { differences: { a: "upload", b: "upload" }, dryRun: true, seed },
    { changed: ["a", "b"], uploads: ["b"] },
  ],
  ["leaves stale files", { stale: STALE }, { stale: ["theirs", "written"] }],
  ["prunes them all", { stale: STALE, prune: true }, { deletions: { theirs: "stale", written: "stale" } }],
  ["prunes none in a dry run", { stale: STALE, prune: true, dryRun: true }, { stale: ["theirs", "written"] }],
  [
    "tidies only what a sync wrote",
    { stale: STALE, isTidy: true },
    { stale: ["theirs"], deletions: { written: "ours" } },
  ],
  [
    "has a seeded workspace shed that too",
    { stale: STALE, seed },
    { stale: ["theirs"], deletions: { written: "ours" } },
  ],
  ["passes over an unreadable folder", { stale: { shut: "unreadable" } }, {}],
  [
    "prunes nothing beside one",
    { stale: { shut: "unreadable" }, prune: true },
    { obstacle: { kind: "unreadable", folder: "shut" } },
  ],
  ["clears a folder of its own files", { inTheWay: { "a/x": "ours" } }, { deletions: { "a/x": "blocking" } }],
  [
    "clears the box's files with prune",
    { inTheWay: { "a/x": "file" }, prune: true },
    { deletions: { "a/x": "stale" } },
  ],
  [
    "stops at the box's files without it",
    { inTheWay: { "a/x": "file" } },
    { deletions: { "a/x": "blocking" }, obstacle: { kind: "folder", folder: "a", holds: ["a/x"], isPrunable: true } },
  ],
  [
    "stops at a protected file even with it",
    { inTheWay: { "a/x": "protected" }, prune: true },
    { deletions: { "a/x": "stale" }, obstacle: { kind: "folder", folder: "a", holds: ["a/x"], isPrunable: false } },
  ],
])("%s", (_, { differences = {}, stale = {}, inTheWay = {}, isTidy = false, seed, ...request }, expected) => {
  const leftovers = { stale: mapOf(stale), inTheWay: mapOf(inTheWay), ignoreFiles: [] }
  const {
    changed,
    uploads,
    deletions,
    stale: left,
    obstacle,
  } = makePlan({ request, isTidy, seed }, { wanted: WANTED, differences: mapOf(differences), leftovers })
  expect({
    changed,
    stale: left,
    obstacle,
    uploads: [...uploads.keys()],
    deletions: Object.fromEntries(deletions),
  }).toEqual({
    ...NOTHING,
    ...expected,
  })
})
