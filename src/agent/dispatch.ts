import { STATE_FOLDER } from "../domain/path.ts"
import { messageOf, printable } from "../domain/text.ts"
import { WireError } from "../domain/wire-error.ts"
import { closeToOthers, quietly } from "../fs/disk.ts"
import type { Channel } from "../wire/channel.ts"
import { Check, Ping } from "../wire/check-messages.ts"
import { CleanTree, HoldTrees } from "../wire/check-tree-messages.ts"
import { CompareTrees } from "../wire/compare-messages.ts"
import { ClaimDest, FindGone, ListDests, RemoveDest, VacateRoot } from "../wire/dest-messages.ts"
import { Exec, FindBaseline } from "../wire/exec-messages.ts"
import { type MessageSchema, parse, type Received, typeOf } from "../wire/fields.ts"
import type { Frame } from "../wire/frames.ts"
import { ListJobs, ReadJob, StartJob, StopJob } from "../wire/job-messages.ts"
import { Dial, WhichNetwork } from "../wire/port-messages.ts"
import { Prepare } from "../wire/prepare-messages.ts"
import { Adopt, Fetch, List, Look, Survey } from "../wire/pull-messages.ts"
import { Open } from "../wire/sync-messages.ts"
import { type Agent, type AgentState, Refusal } from "./context.ts"
import { ParsedFiles } from "./deps/parsed-files.ts"
import { Dests } from "./sync/dest.ts"
import { atMostEvery } from "./timer.ts"

const BEAT_MS = 100

type OperationRow = readonly [type: string, run: (agent: Agent, first: Frame) => Promise<void>]

/** An operation starts with one message, and has the channel to itself until it returns. */
const operation = <S extends MessageSchema>(
  first: S,
  load: () => Promise<(agent: Agent, request: Received<S>) => Promise<void>>,
): OperationRow => [first.entries.type.literal, async (agent, frame) => (await load())(agent, parse(frame, first))]

/** Each is loaded at its first use, since an agent starts with every connection. */
const OPERATIONS: ReadonlyMap<unknown, OperationRow[1]> = new Map([
  operation(Open, async () => (await import("./sync/sync.ts")).sync),
  operation(Check, async () => (await import("./check.ts")).answerCheck),
  operation(Ping, async () => (await import("./check.ts")).answerPing),
  operation(Exec, async () => (await import("./exec/exec.ts")).exec),
  operation(StartJob, async () => (await import("./jobs/jobs.ts")).startJob),
  operation(ReadJob, async () => (await import("./jobs/jobs.ts")).answerReadJob),
  operation(ListJobs, async () => (await import("./jobs/jobs.ts")).answerListJobs),
  operation(StopJob, async () => (await import("./jobs/jobs.ts")).answerStopJob),
  operation(ClaimDest, async () => (await import("./dests/claim.ts")).claimDest),
  operation(FindBaseline, async () => (await import("./exec/places.ts")).findBaseline),
  operation(CompareTrees, async () => (await import("./compare/survey.ts")).compareTrees),
  operation(HoldTrees, async () => (await import("./check-trees.ts")).holdTrees),
  operation(CleanTree, async () => (await import("./check-trees.ts")).cleanTree),
  operation(Prepare, async () => (await import("./prepare/prepare.ts")).prepare),
  operation(List, async () => (await import("./pull.ts")).list),
  operation(Fetch, async () => (await import("./pull.ts")).fetch),
  operation(ListDests, async () => (await import("./dests/trees.ts")).listDests),
  operation(RemoveDest, async () => (await import("./dests/remove.ts")).removeDest),
  operation(VacateRoot, async () => (await import("./dests/remove.ts")).vacateRoot),
  operation(FindGone, async () => (await import("./dests/trees.ts")).findGone),
  operation(Dial, async () => (await import("./dial.ts")).dial),
  operation(WhichNetwork, async () => (await import("./dial.ts")).tellNetwork),
  operation(Survey, async () => (await import("./changes.ts")).survey),
  operation(Look, async () => (await import("./changes.ts")).look),
  operation(Adopt, async () => (await import("./changes.ts")).adopt),
])

export const stateAt = (root: string): AgentState => ({ root, dests: new Dests(root), parsedFiles: new ParsedFiles() })

/** Tells the client why, then drops what it still sends: leaving now would cut it off before it has read the reason. */
export const giveUp = async (channel: Channel, cause: unknown): Promise<void> => {
  const message = printable(messageOf(cause))
  try {
    await channel.send(
      cause instanceof Refusal ? { type: "refused", field: cause.field, message } : { type: "failed", message },
    )
    for (;;) await channel.receive()
  } catch {}
}

/** Serves one stream's operations in turn, until the stream ends or one of them fails. */
export const serveStream = async (state: AgentState, channel: Channel, pace = (): void => {}): Promise<void> => {
  const beat = atMostEvery(BEAT_MS, () => void channel.send({ type: "beat" }).catch(() => {}))
  try {
    for (;;) {
      const frame = await channel.receive()
      // A sync's last beat may come after its end.
      if (typeOf(frame) === "beat") continue
      const run = OPERATIONS.get(typeOf(frame))
      if (run === undefined) throw new Error(`The box's boxsync does not know the request ${String(typeOf(frame))}.`)
      // Each time, since the state may have been deleted. A root that cannot be written still runs commands.
      quietly(() => closeToOthers(`${state.root}/${STATE_FOLDER}`))
      await run({ ...state, channel, beat, pace }, frame)
    }
  } catch (cause) {
    if (!(cause instanceof WireError && cause.reason === "cut")) await giveUp(channel, cause)
  }
}
