import { type Runner, withinScope } from "../runner.ts"

export const tsc: Runner = {
  name: "tsc",
  entry: withinScope,
  programs: ["tsc", "tsgo", "vue-tsc"],
  narrows: false,
  diagnoses: true,
}
