import { readFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { afterAll } from "vitest"
import { writeStatus } from "../../src/agent/status.ts"
import { boxLayer } from "../../src/box/layer.ts"
import { asCall } from "../../src/front/operations/call.ts"
import { processInfo, signal } from "../../src/fs/processes.ts"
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

/** A box as a sync with a baseline leaves it. */
export const boxWithBaseline = (mine, baseline, dest = "app") => {
  const box = newBox()
  write(`${box.root}/${dest}`, { ".keep": "", ...mine })
  write(`${box.root}/${dest}-baseline`, { ".keep": "", ...baseline })
  writeStatus(box.root, `${dest}-baseline`, { isSynced: true, isBaseline: true, commitSha: SHA })
  return box
}

export const pidsIn = (file) => readFileSync(file, "utf8").trim().split(/\s+/).map(Number)

export const isAlive = (pid) => (process.platform === "linux" ? processInfo(pid) !== undefined : signal(pid, 0))
