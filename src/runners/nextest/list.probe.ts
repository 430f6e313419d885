// Narrows nextest, by leaving out of a binary's list the tests that are not picked. Its own filters then apply to the rest.
import type { CargoSetup } from "../cargo/setup.ts"
import { targetOf } from "../cargo/target.ts"
import { leave, runFiltered, textOf } from "../wrapped/child.ts"
import { BinaryRun, SUCCESS } from "../wrapped/tool.ts"

const words = process.argv.slice(2)
const { scope } = targetOf(words[0] ?? "", process.cwd(), process.env.CARGO_PKG_NAME ?? "")
const run = new BinaryRun<CargoSetup>(scope)
const isPicked = (line: string): boolean => run.picked?.includes(textOf(line).replace(/: \w+\n$/, "")) ?? true

const listing =
  run.picked?.length === 0
    ? Promise.resolve(SUCCESS)
    : runFiltered([...run.facts.runner, ...words], run.env, {
        line: (line, stream) => (stream === "stderr" || isPicked(line) ? line : ""),
      })
listing.then((exit) => {
  run.close(exit)
  leave(exit)
})
