// A check under way: its boxes, its ledger, and the trials behind that.
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { enterStage } from "../../domain/caller.ts"
import { DEFAULT_RERUNS } from "../../domain/check.ts"
import { checkTreeOf } from "../../domain/path.ts"
import { namesTotal } from "../../domain/shard.ts"
import { entriesOf, type Ledger, type Role, type TreeFacts, type WeighedDoubt } from "../../verdict/ledger.ts"
import type { Trial } from "../../verdict/next.ts"
import { areTooMany, mergeShards, worstShard, worstTrees } from "../../verdict/shards.ts"
import { commandOfShard } from "../prepare/trees.ts"
import { type Checking, type CleanTried, cleanTrial, type Order } from "./clean-room.ts"
import { failureListener, lastCheckOn } from "./last-check.ts"
import type { OpenCheck } from "./open.ts"

/** A check on one box, after the run that is judged. */
export interface FirstRun extends OpenCheck {
  readonly first: CleanTried
}

export interface Inquiry {
  /** One for each shard. */
  readonly shards: ReadonlyArray<FirstRun>
  /** The first whose run failed. All that is not run in shards is run there. */
  readonly lead: FirstRun
  /** Without `{total}` in the command, no one box can run all the tests. */
  readonly isAlwaysSharded: boolean
  readonly ledger: Ledger
  /** The latest trial of the baseline on each box that has one. */
  readonly baselines: ReadonlyArray<CleanTried>
}

const TREES = { mine: "mine", baseline: "base", oldTests: "mix", oldBaseline: "base" } as const

/** The lines that were written for the run, and those that it was seen to start. */
export const linesOf = ({ own, first }: FirstRun): Array<string> => [
  ...own.commands.map(({ cmd }) => cmd),
  ...first.attempt.commands,
]

export const runFirst = (
  open: OpenCheck,
  { hearReading, failsFast }: Pick<Order, "hearReading"> & { readonly failsFast?: boolean } = {},
): Checking<FirstRun> =>
  Effect.gen(function* () {
    const last = yield* lastCheckOn(open.box)
    const version = Either.getOrUndefined(open.against)?.baseline
    const first = yield* cleanTrial(open.box, {
      tree: "mine",
      version: open.own,
      isSharded: true,
      isFirst: true,
      hearReading,
      hearFailure: yield* open.box.doing(failureListener(last, failsFast)),
      baseline: version && { version, isLikely: last !== undefined },
    })
    yield* Effect.forEach(first.attempt.commands, (line) => commandOfShard(line, open.box.shard))
    return { ...open, first }
  })

const factsOf = ({ box, against }: OpenCheck): TreeFacts | undefined => {
  const dest = box.synced.own.opened.folder
  const change = Either.getOrUndefined(against)?.change
  const changed = change?.files.map(({ path }) => path)
  const places = { box: box.call.box.id, dest: checkTreeOf(dest, "mine"), baseline: checkTreeOf(dest, "base") }
  return change && { ...places, isClean: true, changed, sharedInstalls: [], ahead: change.base.selection.facts.ahead }
}

/** That the box lacks a tool is no fault of the change, even if only the change asks for it. */
const lackingTools = ({ first: { prepared } }: FirstRun): Array<WeighedDoubt> => {
  const lacking = prepared.tools.find(({ state, version }) => state === "missing" && version === undefined)
  if (prepared.ok || lacking === undefined) return []
  const message = `Nothing was tested, since the box lacks ${lacking.name} ${lacking.wanted}. The note says how to get it.`
  return [{ code: "wrong-tool", about: "mine", explainsFailures: true, message }]
}

export const inquiryOf = (shards: ReadonlyArray<FirstRun>): Inquiry => {
  const lead = worstShard(shards, ({ first }) => first.attempt)
  const { reruns = DEFAULT_RERUNS, strict, expect, accept } = lead.box.plan
  const isAlwaysSharded = shards.length > 1 && !linesOf(lead).some(namesTotal)
  const ledger: Ledger = {
    rules: { reruns: isAlwaysSharded ? 0 : reruns, strict, expect, accept },
    entries: [{ role: "mine", attempt: mergeShards(shards.map(({ first }) => first.attempt)), isNarrowed: false }],
    doubts: lackingTools(lead),
    trees: factsOf(lead),
    spared: lead.box.spared,
    noBaseline: Either.isLeft(lead.against) ? lead.against.left : undefined,
    testSide: Either.getOrUndefined(lead.against)?.testSide,
  }
  return { shards, lead, isAlwaysSharded, ledger, baselines: [] }
}

/** Only the box can tell whether two trees that ask for different dependencies each have their own. */
const withInstalls = (shard: FirstRun, trees: TreeFacts): Checking<TreeFacts> => {
  const { call, plan, doing } = shard.box
  const { dest, baseline } = trees
  const question = { dest, baseline, cwd: plan.within, lines: linesOf(shard), env: call.command.env }
  return doing(Effect.map(call.endpoint.compareTrees(question), ({ sharedInstalls }) => ({ ...trees, sharedInstalls })))
}

const announce = ({ ledger }: Inquiry, { role, purpose, isNarrowed }: Trial): Checking<void> => {
  const isRepeat = entriesOf(ledger, role).some(
    (entry) => !entry.isRemembered && entry !== ledger.entries[0] && entry.isNarrowed === isNarrowed,
  )
  const why = purpose?.includes(" again") ? ", to tell flaky ones" : ""
  return purpose === undefined || isRepeat
    ? Effect.void
    : enterStage(`Running ${purpose.replace(/ \(\d+\)$/, "")}${why}.`)
}

/** Makes the trial, and adds it to the ledger. Shards are merged before anything is compared. */
export const carryOut = (inquiry: Inquiry, trial: Trial): Checking<Inquiry> =>
  Effect.gen(function* () {
    const { ledger, lead, shards } = inquiry
    const { role, isNarrowed } = trial
    const isRepeat = entriesOf(ledger, role).some((entry) => !entry.isNarrowed)
    const isSharded = inquiry.isAlwaysSharded || (trial.narrowing === undefined && !isRepeat)
    const versionOn = ({ own, against }: FirstRun, role: Role) =>
      role === "mine" ? own : Either.getOrThrow(against)[role]
    yield* lead.box.doing(announce(inquiry, trial))
    const run = (isSharded: boolean): Checking<Array<CleanTried>> =>
      Effect.forEach(
        isSharded ? shards : [lead],
        (shard) => cleanTrial(shard.box, { ...trial, isSharded, tree: TREES[role], version: versionOn(shard, role) }),
        { concurrency: "unbounded" },
      )
    const first = yield* run(isSharded)
    // The base may have fewer test files than there are shards.
    const tried =
      !inquiry.isAlwaysSharded && areTooMany(first.map(({ attempt }) => attempt)) ? yield* run(false) : first
    const boxes = tried.length > 1 ? shards : [lead]
    const entry = { role, isNarrowed, attempt: mergeShards(tried.map(({ attempt }) => attempt)) }
    const isBaseline = role === "baseline" && (inquiry.baselines.length === 0 || (!isNarrowed && !isRepeat))
    const known = ledger.trees
    const trees =
      isBaseline && known
        ? worstTrees(yield* Effect.forEach(boxes, (shard) => withInstalls(shard, known), { concurrency: "unbounded" }))
        : known
    return {
      ...inquiry,
      ledger: { ...ledger, trees, entries: [...ledger.entries, entry] },
      baselines: isBaseline ? tried : inquiry.baselines,
    }
  })
