import { edit, idle, memory, staged, unchanged, wire } from "./again.mjs"
import { check, cleaning } from "./check.mjs"
import { costs, vitest } from "./costs.mjs"
import { first, http, slow } from "./first.mjs"
import { forward } from "./forward.mjs"
import { baseline, clone, commit, rename } from "./git.mjs"
import { group, shards } from "./group.mjs"
import { history } from "./history.mjs"
import { output } from "./output.mjs"
import { probes } from "./probes.mjs"
import { setup } from "./setup.mjs"
import { delta, huge, scale } from "./size.mjs"
import { exec, sandbox, start } from "./start.mjs"
import { suite } from "./suite.mjs"
import { verdicts } from "./verdicts.mjs"

const rowsOf = (treeName, measures) =>
  Object.entries(measures).map(([word, measure]) => ({
    word,
    name: treeName === undefined ? word : `${word} --tree ${treeName}`,
    treeName,
    measure,
  }))

/** In the order in which they run. `first` leaves the copies that the others would have to make. */
export const ROWS = [
  ...rowsOf("mid", {
    first,
    unchanged,
    edit,
    staged,
    wire,
    idle,
    memory,
    commit,
    baseline,
    rename,
    http,
    slow,
    check,
    cleaning,
    group,
  }),
  ...rowsOf(undefined, {
    start,
    exec,
    sandbox,
    forward,
    output,
    clone,
    setup,
    history,
    delta,
    huge,
    scale,
    shards,
    probes,
    costs,
    vitest,
    suite,
    verdicts,
  }),
  ...rowsOf("large", { first, unchanged, edit, staged, wire, memory }),
]
