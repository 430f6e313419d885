import { createHash } from "node:crypto"
import { readFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { afterAll } from "vitest"
import { stateFolderOf, writeStatus } from "../../src/agent/status.ts"
import { boxLayer } from "../../src/box/layer.ts"
import { Tree } from "../../src/domain/tree.ts"
import { asCall } from "../../src/front/operations/call.ts"
import { randomId } from "../../src/fs/disk.ts"
import { processInfo, signal } from "../../src/fs/processes.ts"
import { StoredTree } from "../../src/fs/table-file.ts"
import { makeFsLayer } from "../../src/source/fs-layer.ts"
import { gitLayer } from "../../src/source/git-layer.ts"
import { scratch, write } from "../support/disk.ts"

/** One warm client for a test file. */
export const client = () => {
  const runtime = ManagedRuntime.make(
    Layer.provideMerge(Layer.merge(boxLayer, gitLayer), makeFsLayer({ isLongLived: false })),
  )
  afterAll(() => runtime.dispose())
  return {
    succeed: (effect, signal?) => runtime.runPromise(asCall()(effect), { signal }),
    fail: (effect) => runtime.runPromise(Effect.flip(effect)),
  }
}

export const newBox = (files = {}) => {
  const root = write(scratch(), files)
  return { root, id: `dir:${root}` }
}

export const SHA = "a".repeat(40)

const land = (root, dest, files) => {
  write(`${root}/${dest}`, files)
  const entryOf = (content) => ({
    mode: 0o644,
    size: 0,
    hash: createHash("sha1").update(JSON.stringify(content)).digest("hex"),
  })
  const sent = Object.entries(files).filter(([path]) => !path.includes("node_modules"))
  new StoredTree(`${stateFolderOf(root, dest)}/sent`).save(
    Tree.of(new Map(sent.map(([path, content]) => [path, entryOf(content)]))),
    randomId(),
  )
}

/** A box as a sync with a baseline leaves it. The trees always differ in one file. */
export const boxWithBaseline = (mine, baseline, dest = "app") => {
  const box = newBox()
  land(box.root, dest, { ".tree": "mine", ...mine })
  land(box.root, `${dest}-baseline`, { ".tree": "baseline", ...baseline })
  writeStatus(box.root, `${dest}-baseline`, { isSynced: true, isBaseline: true, commitSha: SHA })
  return box
}

export const codesOf = ({ doubts = [] }) => [...new Set(doubts.map(({ code }) => code))]

export const said = ({ doubts = [] }) => doubts.map(({ message }) => message).join("\n")

export const pidsIn = (file) => readFileSync(file, "utf8").trim().split(/\s+/).map(Number)

export const isAlive = (pid) => (process.platform === "linux" ? processInfo(pid) !== undefined : signal(pid, 0))
