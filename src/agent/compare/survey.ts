import { type RelPath, under } from "../../domain/path.ts"
import { Slices } from "../../domain/slices.ts"
import { isTestFile } from "../../ecosystems/all.ts"
import { smallText } from "../../fs/disk.ts"
import type { CompareTrees } from "../../wire/compare-messages.ts"
import type { Message } from "../../wire/fields.ts"
import type { Agent } from "../context.ts"
import { realPlace } from "../place.ts"
import { environmentWith } from "./ask.ts"
import { changedPaths } from "./changes.ts"
import { sharedInstalls } from "./installs.ts"
import { Project } from "./project.ts"

const MOST_PATHS = 5000

const isFocused = ({ folder }: Project, path: RelPath): boolean =>
  /^[^/\n]*\b(?:(?:describe|context|suite|it|test)\.only|fit|fdescribe)\(["'`]/m.test(
    smallText(under(folder, path)) ?? "",
  )

/** Tells how a tree differs from its baseline, in its files and in its dependencies. */
export const compareTrees = async (agent: Agent, request: Message<typeof CompareTrees>): Promise<void> => {
  const { root, channel } = agent
  const { cwd, lines } = request
  const mine = new Project(root, realPlace(root, request.dest, "cwd"))
  const baseline = new Project(root, realPlace(root, request.baseline, "cwd"))
  const changed = await changedPaths(mine, baseline, new Slices(channel.ended, agent.beat))
  const env = environmentWith(request.env)
  await channel.send({
    type: "treesCompared",
    changed: changed?.slice(0, MOST_PATHS),
    focused: changed?.filter(isTestFile).find((path) => isFocused(mine, path) && !isFocused(baseline, path)),
    sharedInstalls: await sharedInstalls({ agent, trees: [mine, baseline], cwd, lines, env }, changed ?? []),
  })
}
