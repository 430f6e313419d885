import { existsSync, readFileSync } from "node:fs"
import { run } from "../../src/front/operations/run.ts"
import { build } from "../../src/front/operations/setup.ts"
import { scratch, write } from "../support/disk.ts"
import { project } from "../sync/support.ts"

export const settings = (value: object) => ({ "boxsync.json": JSON.stringify(value, undefined, 2) })

/** A line for a step to run, which counts its runs outside every tree. */
export const counter = () => {
  const file = `${scratch()}/runs`
  return { tick: `echo >> ${file}`, runs: () => (existsSync(file) ? readFileSync(file).length : 0) }
}

export const statesOf = (steps) => steps?.map(({ state }) => state)

/** A repository with these files, a box, and a client. */
export const checkout = (files = {}, options = {}) => {
  const it = project({ ".gitignore": "node_modules\n.venv\n", ...files }, options)
  return {
    ...it,
    edit: (changes) => write(it.local, changes),
    go: (fields = {}, options = {}) => it.run(run(it.request(fields), options)),
    build: (fields) => it.run(build({ id: it.request().id, dir: "app", ...fields })),
  }
}
