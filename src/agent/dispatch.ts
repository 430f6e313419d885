import { messageOf } from "../domain/text.ts"
import { WireError } from "../domain/wire-error.ts"
import { Adopt, Look, Survey } from "../wire/change-messages.ts"
import type { Channel } from "../wire/channel.ts"
import { Check, Ping } from "../wire/check-messages.ts"
import { CompareTrees, SurveyTree } from "../wire/compare-messages.ts"
import { ClaimDest } from "../wire/dest-choice-messages.ts"
import { FindGone, ListDests, RemoveDest } from "../wire/dest-messages.ts"
import { Exec, FindBaseline } from "../wire/exec-messages.ts"
import { type MessageSchema, parse, type Received, typeOf } from "../wire/fields.ts"
import type { Frame } from "../wire/frames.ts"
import { ListJobs, ReadJob, StartJob, StopJob } from "../wire/job-messages.ts"
import { Dial, WhichNetwork } from "../wire/port-messages.ts"
import { Prepare } from "../wire/prepare-messages.ts"
import { Fetch, List } from "../wire/pull-messages.ts"
import { FindReports } from "../wire/report-messages.ts"
import { HoldScratch, WatchTree } from "../wire/scratch-messages.ts"
import { Open } from "../wire/sync-messages.ts"
import { adopt, look, survey } from "./changes.ts"
import { answerCheck, answerPing } from "./check.ts"
import { claimDest } from "./claim-dest.ts"
import { findReports } from "./compare/reports.ts"
import { compareTrees, surveyTree } from "./compare/survey.ts"
import { type Agent, type AgentState, Refusal } from "./context.ts"
import { ParsedFiles } from "./deps/parsed-files.ts"
import { removeDest } from "./dests/remove.ts"
import { findGone, listDests } from "./dests/trees.ts"
import { dial, tellNetwork } from "./dial.ts"
import { exec } from "./exec/exec.ts"
import { findBaseline } from "./exec/places.ts"
import { answerListJobs, answerReadJob, answerStopJob, startJob } from "./jobs/jobs.ts"
import { prepare } from "./prepare/prepare.ts"
import { fetch, list } from "./pull.ts"
import { holdScratch, watchTree } from "./scratch.ts"
import { Dests } from "./sync/dest.ts"
import { sync } from "./sync/sync.ts"
import { atMostEvery } from "./timer.ts"

const BEAT_MS = 100

type Operation = readonly [type: string, run: (agent: Agent, first: Frame) => Promise<void>]

/** An operation starts with one message, and has the channel to itself until it returns. */
const operation = <S extends MessageSchema>(
  first: S,
  run: (agent: Agent, request: Received<S>) => Promise<void>,
): Operation => [first.entries.type.literal, (agent, frame) => run(agent, parse(frame, first))]

const OPERATIONS: ReadonlyMap<unknown, Operation[1]> = new Map([
  operation(Open, sync),
  operation(Check, answerCheck),
  operation(Ping, answerPing),
  operation(Exec, exec),
  operation(StartJob, startJob),
  operation(ReadJob, answerReadJob),
  operation(ListJobs, answerListJobs),
  operation(StopJob, answerStopJob),
  operation(ClaimDest, claimDest),
  operation(FindBaseline, findBaseline),
  operation(SurveyTree, surveyTree),
  operation(CompareTrees, compareTrees),
  operation(HoldScratch, holdScratch),
  operation(WatchTree, watchTree),
  operation(Prepare, prepare),
  operation(FindReports, findReports),
  operation(List, list),
  operation(Fetch, fetch),
  operation(ListDests, listDests),
  operation(RemoveDest, removeDest),
  operation(FindGone, findGone),
  operation(Dial, dial),
  operation(WhichNetwork, tellNetwork),
  operation(Survey, survey),
  operation(Look, look),
  operation(Adopt, adopt),
])

export const stateAt = (root: string): AgentState => ({ root, dests: new Dests(root), parsedFiles: new ParsedFiles() })

/** Tells the client why, then drops what it still sends: leaving now would cut it off before it has read the reason. */
export const giveUp = async (channel: Channel, cause: unknown): Promise<void> => {
  const message = messageOf(cause)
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
      await run({ ...state, channel, beat, pace }, frame)
    }
  } catch (cause) {
    if (!(cause instanceof WireError && cause.reason === "cut")) await giveUp(channel, cause)
  }
}
