import { type Runner, withinScope } from "../runner.ts"
import { launcher } from "../wrapped/launcher.ts"

export const cargo: Runner = {
  name: "cargo test",
  entry: withinScope,
  programs: ["cargo"],
  narrows: true,
  files: launcher,
  shims: { cargo: "cargo/shim" },
}
