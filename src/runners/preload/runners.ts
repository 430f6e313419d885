// The runners that run in Node. One preload leads each of them to its probe.
import type { TestName } from "../events.ts"
import type { Runner } from "../runner.ts"
import { withPreload } from "./variables.ts"

const shared = {
  entry: ({ scope, name }: TestName) => (name === "" ? scope : `${scope} > ${name}`),
  narrows: true,
  spares: true,
  attach: (folder, env) => ({ NODE_OPTIONS: withPreload(folder, env.NODE_OPTIONS) }),
  standIns: { "preload/main.cjs": "" },
  shims: { node: "preload/shim" },
} satisfies Partial<Runner>

export const NODE_RUNNERS: ReadonlyArray<Runner> = [
  { ...shared, name: "Vitest", programs: ["vitest"] },
  { ...shared, name: "Jest", programs: ["jest"] },
  { ...shared, name: "Mocha", programs: ["mocha", "_mocha"], spares: false, entry: ({ name }) => name },
  { ...shared, name: "AVA", programs: ["ava"] },
  // Its program is `node`, which runs much else.
  { ...shared, name: "node --test", programs: [] },
]
