import { type Runner, withinScope } from "../runner.ts"
import { launcher } from "../wrapped/launcher.ts"

export const go: Runner = {
  name: "go test",
  entry: withinScope,
  programs: ["go"],
  narrows: true,
  spares: true,
  files: launcher,
  shims: { go: "go/shim" },
}
