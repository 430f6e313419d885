import { type Runner, withinScope } from "../runner.ts"

export const tap: Runner = { name: "TAP", entry: withinScope, programs: ["tap", "tape"], narrows: false }

/** Bats prints TAP too, unless it has a terminal or --pretty. */
export const bats: Runner = { name: "Bats", entry: withinScope, programs: ["bats"], narrows: false }
