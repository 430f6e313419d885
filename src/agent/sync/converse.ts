import { sameEntry } from "../../domain/entry.ts"
import { child, type RelPath, STATE_FOLDER, TOP } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import type { Tree } from "../../domain/tree.ts"
import { malformed } from "../../domain/wire-error.ts"
import type { CloneOutcome } from "../../wire/clone-messages.ts"
import { History, Pack } from "../../wire/history-messages.ts"
import { Data } from "../../wire/messages.ts"
import { Apply, DELETIONS, DIFFERENCES, Explore, LIST_QUALITY, Release, Sign } from "../../wire/sync-messages.ts"
import { recordBurst } from "../bursts.ts"
import { Refusal } from "../context.ts"
import { RepositorySync } from "../git/repository.ts"
import { burst } from "./burst.ts"
import { findMisspelt } from "./case-blind.ts"
import { findDiffering } from "./differ.ts"
import { ExtrasList } from "./extras.ts"
import { isGuest, markUnsynced, sendFinished, settle } from "./finish.ts"
import type { Job } from "./job.ts"
import { listen } from "./listen.ts"
import { placesOf } from "./moves.ts"
import { differenceOf, findSupplies, type Supply } from "./supply.ts"
import { Upload } from "./upload.ts"

interface DestComparison {
  readonly supplies: ReadonlyMap<RelPath, Supply>
  readonly extras: ExtrasList
  readonly misspelt: ReadonlyMap<RelPath, RelPath>
}

const compare = async (job: Job, slices: Slices): Promise<DestComparison> => {
  const { agent, wanted, request } = job
  const state = STATE_FOLDER as RelPath
  if (job.place === TOP && (wanted.has(state) || wanted.holdsFolder(state)))
    throw new Refusal(
      "dest",
      `The selection holds ${state}, which in the root is boxsync's own. Exclude it, or pass another dest.`,
    )
  const differing = await findDiffering(job, slices)
  const misspelt = findMisspelt(job)
  const supplies = await findSupplies(job, differing, slices)
  const extras = new ExtrasList(job, slices)
  await extras.listOutermost(request.scope, misspelt)
  await extras.explore(request.explore)

  const differences = new Map(Array.from(supplies, ([path, supply]) => [path, differenceOf(supply)]))
  await agent.channel.send({ type: "differences" }, DIFFERENCES.encode(differences), LIST_QUALITY)
  await extras.send(extras.found, request.extras)
  return { supplies, extras, misspelt }
}

/** Brings the staged files into dest. Gives the tree that it then holds, which has each file as it was uploaded. */
const apply = async (
  job: Job,
  { supplies, misspelt }: DestComparison,
  upload: Upload,
  body: Buffer,
  slices: Slices,
): Promise<{ pruned: number; held: Tree }> => {
  const { dest, wanted } = job
  const { files } = upload.stage
  await job.agent.channel.send({ type: "received" })
  await upload.complete()
  markUnsynced(job)
  if (!isGuest(job)) dest.willWrite(files)
  const changes = { staged: [...supplies.keys()], files, deletions: DELETIONS.decode(body), misspelt }
  const [fileName = TOP] = job.open.file ? changes.staged : []
  const record = (): void => recordBurst(job.agent.root, child(job.place, fileName), job.request.source)
  record()
  const pruned = await burst(job, changes, slices)
  record()
  return {
    pruned,
    held: wanted.with(new Map([...files].filter(([path, known]) => !sameEntry(known, wanted.get(path))))),
  }
}

/** Compares, then does as the client says until it applies or lets go. */
export const converse = async (job: Job, slices: Slices): Promise<void> => {
  const { agent, request } = job
  const repository = new RepositorySync(job)
  await repository.report()
  const comparison = await compare(job, slices)
  const { supplies, extras } = comparison
  // With nothing to write, the answer goes at once, so that such a sync takes one round trip.
  const isSettled = supplies.size === 0 && !repository.isBehind && !request.dryRun
  let clone: CloneOutcome | undefined
  if (isSettled) clone = await settle(job, job.wanted, extras.litter)
  else job.dest.cache.save()
  const atRisk = request.dryRun && (await job.overwritten.vet(placesOf(job.dest.folder, supplies.keys()), slices))
  const foretold = atRisk ? job.overwritten.foretell(atRisk) : undefined
  if (isSettled || request.dryRun) await sendFinished(job, { changed: 0, pruned: 0, clone }, foretold)

  const upload = new Upload(job, supplies, slices)
  try {
    for (;;) {
      const message = await listen(agent, job.lock, Data, Explore, Sign, Pack, History, Apply, Release)
      if (message.type === "release") return
      if (message.type === "explore") await extras.send(await extras.explore(message.folders))
      else if (request.dryRun) throw malformed(`${message.type} in a dry run`)
      else if (message.type === "sign") await upload.sign(message.paths)
      else if (message.type === "data") await upload.receive(message.body)
      else if (message.type === "pack" || message.type === "history") repository.receive(message)
      else {
        const { pruned, held } = await apply(job, comparison, upload, message.body, slices)
        const keptBranches = await repository.install(held)
        const changes = isSettled ? new Map() : job.changes
        const last = { ...request, next: message.next, clone: isSettled ? undefined : request.clone }
        clone = (await settle({ ...job, changes, request: last }, held, extras.litter)) ?? clone
        await sendFinished(job, { changed: upload.stage.files.size, pruned, clone, keptBranches })
        if (job.open.isHeld) await listen(agent, job.lock, Release)
        return
      }
    }
  } finally {
    upload.stage.close()
  }
}
