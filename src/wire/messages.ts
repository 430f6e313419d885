import * as v from "valibot"
import type * as CheckMessages from "./check-messages.ts"
import type * as CheckTreeMessages from "./check-tree-messages.ts"
import type * as CompareMessages from "./compare-messages.ts"
import type * as DestMessages from "./dest-messages.ts"
import type * as ExecMessages from "./exec-messages.ts"
import { type Message, type MessageSchema, message } from "./fields.ts"
import type * as HistoryMessages from "./history-messages.ts"
import type * as JobMessages from "./job-messages.ts"
import type * as PortMessages from "./port-messages.ts"
import type * as PrepareMessages from "./prepare-messages.ts"
import type * as PullMessages from "./pull-messages.ts"
import type * as SyncMessages from "./sync-messages.ts"

/** The agent prints this before its first frame. Whatever precedes it is the box's shell talking. */
export const AGENT_MARKER = "\nboxsync-agent-ready\n"

/** Only a box that runs `boxsync serve` can have another version: every other agent is the client's own. */
export const PROTOCOL = 1

/** What this agent can do beyond the protocol's first form. The client needs each of them. */
export const FEATURES: ReadonlyArray<string> = [
  "streams",
  "ports",
  "terminals",
  "dests",
  "git",
  "verdict",
  "setup",
  "jobs",
  "changes",
  "probes",
  "safe-sync",
  "inventories",
]

/** The agent's first message. The client answers with packets (`multiplexer.ts`), or with one stream's bare frames. */
export const Hello = message("hello", {
  protocol: v.number(),
  features: v.optional(v.array(v.string())),
  /** The real, absolute root, and the root as it was given, made absolute. */
  root: v.string(),
  givenRoot: v.string(),
  /** The same for two processes that run on one kernel. */
  machine: v.string(),
  /** The OS error, if the agent may not write in the root. Commands can still run there. */
  writeError: v.optional(v.string()),
})

/** A side that is busy sends one now and then. The other skips it wherever it comes. */
export const Beat = message("beat", {})

/** File content, in the body. */
export const Data = message("data", {})

/** The request names something that the box will not do. It ends the operation. */
export const Refused = message("refused", { field: v.string(), message: v.string() })

/** The operation failed on the box. It ends the operation. */
export const Failed = message("failed", { message: v.string() })

/** A sender may pass a read-only array where the receiver gets a plain one. */
type Sendable<A> = A extends Array<infer Item> ? ReadonlyArray<Item> : A
type WithSendableFields<M> = { readonly [Field in keyof M]: Sendable<M[Field]> }
type MessagesIn<Module> = WithSendableFields<Message<Extract<Module[keyof Module], MessageSchema>>>

/** Whatever either side may send. */
export type WireMessage =
  | MessagesIn<Record<string, typeof Hello | typeof Beat | typeof Data | typeof Refused | typeof Failed>>
  | MessagesIn<typeof CheckMessages>
  | MessagesIn<typeof CompareMessages>
  | MessagesIn<typeof DestMessages>
  | MessagesIn<typeof ExecMessages>
  | MessagesIn<typeof HistoryMessages>
  | MessagesIn<typeof PortMessages>
  | MessagesIn<typeof JobMessages>
  | MessagesIn<typeof PrepareMessages>
  | MessagesIn<typeof PullMessages>
  | MessagesIn<typeof CheckTreeMessages>
  | MessagesIn<typeof SyncMessages>
