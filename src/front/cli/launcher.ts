// The `boxsync` program. It hands its command line to a resident process if it can, and only otherwise loads the rest.
import { handOver } from "../resident/hand-over.ts"
import { isForResident, RESIDE } from "../resident/place.ts"
import { reachResident } from "../resident/reach.ts"
import { ownInvocation } from "./invocation.ts"
import type { LoadedCli } from "./load.ts"

const load = async (): Promise<LoadedCli> => (await import("./load.ts")).loadCli()

const launch = async (args: ReadonlyArray<string>): Promise<number> => {
  if (args[0] === RESIDE) {
    const { cli, keepCode } = await load()
    await cli.mainOfResident(args[1] ?? "", keepCode)
    return 0
  }
  const resident = isForResident(args, process.env) ? await reachResident(process.env) : undefined
  const invocation = ownInvocation()
  if (resident !== undefined) return (await handOver(invocation, resident)) ?? (await load()).cli.tellOfLoss(invocation)

  const { cli, keepCode } = await load()
  const exitCode = await cli.main(invocation)
  if (exitCode === 0) keepCode()
  return exitCode
}

launch(process.argv.slice(2)).then((exitCode) => process.exit(exitCode))
