import { expect } from "vitest"
import { pull } from "../../src/front/operations/pull.ts"
import { run } from "../../src/front/operations/run.ts"
import { project } from "../sync/support.ts"

/** A repository that has been synced to `app`. */
export const synced = async (files = {}, fields = {}, options = {}) => {
  const it = project(files, options)
  await it.sync(fields)
  const pullWith = (more = {}) => it.run(pull({ id: it.request().id, path: "app", localPath: it.local, ...more }))
  return {
    ...it,
    pull: pullWith,
    pullChanged: (more = {}) => pullWith({ changed: true, ...more }),
    command: (cmd: string, more = {}) => it.run(run(it.request({ cmd, ...more }))),
    /** Makes the pull that a result's note prints. */
    follow: (result, code: string, more = {}) => it.run(pull({ ...callIn(result, code), ...more })),
  }
}

export const noteIn = (result, code: string): string => {
  expect(result.noteCodes).toContain(code)
  return result.notes[result.noteCodes.indexOf(code)]
}

export const callIn = (result, code: string) => JSON.parse(/pull\((.*)\)$/.exec(noteIn(result, code))[1])

export const keptBy = (result) => /kept for a week in (.+)\.$/.exec(noteIn(result, "content-kept"))[1]

export const refusal = (pulling: Promise<unknown>) =>
  pulling.then(
    () => expect.unreachable(),
    (error) => error,
  )
