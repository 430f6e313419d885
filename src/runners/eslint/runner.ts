import { type Runner, withinScope } from "../runner.ts"

export const eslint: Runner = {
  name: "ESLint",
  entry: withinScope,
  programs: ["eslint"],
  narrows: false,
  diagnoses: true,
}
