import { cargo } from "../cargo/runner.ts"
import type { Runner } from "../runner.ts"

export const nextest: Runner = { ...cargo, name: "nextest" }
