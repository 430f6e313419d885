import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import { termsOf } from "../../src/domain/voice.ts"
import { worded } from "../../src/front/notes/word.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { syncTrees } from "../../src/ops/sync/sync.ts"
import { client } from "../support/client.ts"
import { read, repo, scratch } from "../support/disk.ts"

/** A repository, a `dir:` box, and a client that syncs the one to `app` on the other. */
export const project = (files = {}, options = {}) => {
  const [local, root] = [repo(files), scratch()]
  const { run, fail } = client(options)
  const request = (fields = {}) => ({ id: `dir:${root}`, localPath: local, dest: "app", ...fields })
  return {
    local,
    root,
    dest: `${root}/app`,
    run,
    request,
    sync: (fields = {}) => run(sync(request(fields))),
    fail: (fields = {}) => fail(sync(request(fields))),
    onBox: (dest = "app") => read(`${root}/${dest}`),
  }
}

/** What would show that a file was touched. */
export const stamp = (file: string) => {
  const { ino, mtimeMs, ctimeMs } = fs.lstatSync(file)
  return { ino, mtimeMs, ctimeMs }
}

/** The sync that `run` and `watch` make. */
export const syncTidily = (request) =>
  Effect.map(syncTrees(request, { isTidy: true }), ({ result }) => worded(result, termsOf()))
