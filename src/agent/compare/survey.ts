import { relativeTo, under } from "../../domain/path.ts"
import { Slices } from "../../domain/slices.ts"
import { keyOf, lstatIfPresent, stampKey } from "../../fs/disk.ts"
import type { CompareTrees, SurveyTree } from "../../wire/compare-messages.ts"
import type { Message } from "../../wire/fields.ts"
import type { Agent } from "../context.ts"
import { realPlace } from "../place.ts"
import { readMade } from "../prepare/made.ts"
import { environmentWith } from "./ask.ts"
import { changedPaths, describeChanges } from "./changes.ts"
import { foreignCodeIn } from "./foreign-code.ts"
import { sharedInstalls } from "./installs.ts"
import { Project } from "./project.ts"
import { stepsOf, writtenOut } from "./steps.ts"

/** Tells what a command runs in one tree, and whether that is the tree's own code. */
export const surveyTree = async ({ root, channel }: Agent, request: Message<typeof SurveyTree>): Promise<void> => {
  const place = realPlace(root, request.tree, "cwd")
  const project = new Project(root, place)
  const places = {
    tree: project.folder,
    cwd: under(root, realPlace(root, request.cwd, "cwd")),
    other: request.other && under(root, realPlace(root, request.other, "cwd")),
  }
  const steps = stepsOf(project, request.cmd, places.cwd)
  const copies = readMade(project).filter(({ borrowed }) => borrowed)
  const copied = copies.flatMap(({ out }) => out)
  await channel.send({
    type: "treeSurveyed",
    script: writtenOut(project, request.cmd, places.cwd),
    copies: keyOf(
      copies.map(({ key }) => key),
      copied
        .map((path) => lstatIfPresent(under(project.folder, path)))
        .map((stats) => stats?.isDirectory() || stampKey(stats)),
    ),
    steps: steps.map(({ words: _words, folder: _folder, variables: _variables, launcher: _launcher, ...step }) => step),
    foreignCode: await foreignCodeIn(places, steps, environmentWith(request.env), copied),
  })
}

/** Tells how a dest differs from its baseline, in its files and in its dependencies. */
export const compareTrees = async (agent: Agent, request: Message<typeof CompareTrees>): Promise<void> => {
  const { root, channel } = agent
  const mine = new Project(root, realPlace(root, request.dest, "cwd"))
  const baseline = new Project(root, realPlace(root, request.baseline, "cwd"))
  const cwd = relativeTo(request.dest, request.cwd)
  const changed = await changedPaths(mine, baseline, new Slices(channel.ended, agent.beat))
  const steps = stepsOf(mine, request.cmd, under(mine.folder, cwd))
  const env = environmentWith(request.env)
  await channel.send({
    type: "treesCompared",
    changes: changed && describeChanges(mine, baseline, changed),
    sharedInstalls: await sharedInstalls({ agent, trees: [mine, baseline], cwd, steps, env }, changed ?? []),
  })
}
