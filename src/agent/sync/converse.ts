import { type Entry, sameEntry } from "../../domain/entry.ts"
import { child, type RelPath, STATE_FOLDER, TOP } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import type { Tree } from "../../domain/tree.ts"
import { malformed } from "../../domain/wire-error.ts"
import { makeFolders } from "../../fs/disk.ts"
import type { CloneOutcome } from "../../wire/clone-messages.ts"
import { History, Pack } from "../../wire/history-messages.ts"
import { Data } from "../../wire/messages.ts"
import { Apply, DELETIONS, DIFFERENCES, Explore, LIST_QUALITY, Release, Sign } from "../../wire/sync-messages.ts"
import { recordBurst } from "../bursts.ts"
import { Refusal } from "../context.ts"
import { RepositorySync } from "../git/repository.ts"
import { burst } from "./burst.ts"
import { findDiffering, findMisspelt } from "./differ.ts"
import { ExtrasList } from "./extras.ts"
import { isGuest, markUnsynced, sendFinished, settle } from "./finish.ts"
import { listen } from "./lock.ts"
import { placesOf } from "./moves.ts"
import { differenceOf, findSupplies, type Supply, supplyAll } from "./supply.ts"
import type { SyncTask } from "./task.ts"
import { Upload } from "./upload.ts"

interface DestComparison {
  readonly supplies: ReadonlyMap<RelPath, Supply>
  readonly extras: ExtrasList
  readonly misspelt: ReadonlyMap<RelPath, RelPath>
}

const compare = async (task: SyncTask, slices: Slices): Promise<DestComparison> => {
  const { agent, wanted, request } = task
  const state = STATE_FOLDER as RelPath
  if (task.place === TOP && (wanted.has(state) || wanted.holdsFolder(state)))
    throw new Refusal(
      "dest",
      `The selection holds ${state}, which in the root is boxsync's own. Exclude it, or pass another dest.`,
    )
  const extras = new ExtrasList(task, slices)
  if (request.sendsAll) return { supplies: supplyAll(task), extras, misspelt: findMisspelt(task) }

  const differing = await findDiffering(task, slices)
  const misspelt = findMisspelt(task)
  const supplies = await findSupplies(task, differing, slices)
  await extras.listOutermost(request.scope, misspelt)
  await extras.explore(request.explore)

  const differences = new Map(Array.from(supplies, ([path, supply]) => [path, differenceOf(supply)]))
  await agent.channel.send({ type: "differences" }, DIFFERENCES.encode(differences), LIST_QUALITY)
  await extras.send(extras.found, request.extras)
  return { supplies, extras, misspelt }
}

/** Looks at the files that the events did not name, while those that they did are on their way. */
const sweep = (
  { agent, open, lock, scan, wanted }: SyncTask,
  supplies: DestComparison["supplies"],
): Promise<true | undefined> => {
  const beat = (): void => {
    lock.touch()
    agent.beat()
  }
  const sweeping =
    !open.trustsEvents &&
    scan.hasMissed(wanted, { skips: (path) => supplies.has(path), signal: agent.channel.ended, onPause: beat })
  // It fails only when the stream has ended, which the sync hears too.
  return Promise.resolve(sweeping).then(
    (hasMissed) => hasMissed || undefined,
    () => true,
  )
}

/** Brings the staged files into dest. Gives the tree that it then holds, which has each file as it was uploaded. */
const apply = async (
  task: SyncTask,
  { supplies, misspelt }: DestComparison,
  upload: Upload,
  body: Buffer,
  slices: Slices,
): Promise<{ pruned: number; held: Tree }> => {
  const { dest, wanted } = task
  const { files } = upload.stage
  await task.agent.channel.send({ type: "received" })
  await upload.complete()
  markUnsynced(task)
  if (!isGuest(task)) dest.willWrite(files)
  const changes = { staged: [...supplies.keys()], files, deletions: DELETIONS.decode(body), misspelt }
  const [fileName = TOP] = task.open.file ? changes.staged : []
  const record = (): void => recordBurst(task.agent.root, child(task.place, fileName), task.request.source)
  record()
  const pruned = await burst(task, changes, slices)
  record()
  const unforeseen = new Map<RelPath, Entry>()
  files.forEach((known, path) => void (sameEntry(known, wanted.get(path)) || unforeseen.set(path, known)))
  return { pruned, held: wanted.with(unforeseen) }
}

/** Compares, then does as the client says until it applies or lets go. */
export const converse = async (task: SyncTask, slices: Slices): Promise<void> => {
  const { agent, request } = task
  const repository = new RepositorySync(task)
  await repository.report()
  const comparison = await compare(task, slices)
  const { supplies, extras } = comparison
  const sweeping = sweep(task, supplies)
  // With nothing to write, the answer goes at once, so that such a sync takes one round trip.
  const isSettled = supplies.size === 0 && !repository.isBehind && !request.dryRun
  let clone: CloneOutcome | undefined
  if (isSettled) clone = await settle(task, task.wanted, extras.litter)
  else task.dest.cache.save()
  const foretold = request.dryRun
    ? await task.overwritten.foretell(placesOf(task.dest.folder, supplies.keys()), slices)
    : undefined
  if (isSettled || request.dryRun)
    await sendFinished(task, { changed: 0, pruned: 0, clone, hasMissed: await sweeping }, foretold)

  const upload = new Upload(task, supplies, slices)
  try {
    if (!request.dryRun) upload.signAhead()
    for (;;) {
      const message = await listen(agent, task.lock, Data, Explore, Sign, Pack, History, Apply, Release)
      if (message.type === "release") return
      if (message.type === "explore") await extras.send(await extras.explore(message.folders))
      else if (request.dryRun) throw malformed(`${message.type} in a dry run`)
      else if (message.type === "sign") await upload.sign(message.paths)
      else if (message.type === "data") await upload.receive(message.body)
      else if (message.type === "pack" || message.type === "history") repository.receive(message)
      else {
        const { pruned, held } = await apply(task, comparison, upload, message.body, slices)
        // With no file to send, the history alone makes the folder.
        if (repository.isBehind && task.open.isPrivate) makeFolders(task.dest.folder)
        const keptBranches = await repository.install(held)
        const changes = isSettled ? new Map() : task.changes
        const last = { ...request, next: message.next, clone: isSettled ? undefined : request.clone }
        clone = (await settle({ ...task, changes, request: last }, held, extras.litter)) ?? clone
        await sendFinished(task, {
          changed: upload.stage.files.size,
          pruned,
          clone,
          keptBranches,
          hasMissed: await sweeping,
        })
        upload.signForNextTime()
        if (task.open.isHeld) await listen(agent, task.lock, Release)
        return
      }
    }
  } finally {
    await upload.close()
  }
}
