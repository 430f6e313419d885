import { type Runner, withinScope } from "../runner.ts"

export const ctest: Runner = {
  name: "CTest",
  entry: withinScope,
  programs: ["ctest"],
  narrows: false,
  // Without this it prints nothing of how a test failed.
  attach: (_, env) => ({ CTEST_OUTPUT_ON_FAILURE: env.CTEST_OUTPUT_ON_FAILURE ?? "1" }),
}
