import * as Schema from "effect/Schema"
import { BoxId, field, optional, Strings, Text } from "./schema.ts"

export const ListDestsRequest = Schema.Struct({ id: BoxId })
export type ListDestsRequest = typeof ListDestsRequest.Type

export const ListedDest = Schema.Struct({
  dest: Schema.String,
  checkOf: Schema.optional(Schema.String),
  source: Schema.optional(Schema.String),
  syncedAt: Schema.String,
  MB: Schema.Number,
})

export const DestList = Schema.Struct({
  dests: field(
    Schema.Array(ListedDest),
    "The folders that syncs made, latest first: each with the machine and checkout of its last sync, that time, and its size. A tree that check keeps names its dest in checkOf.",
  ),
})
export type DestList = typeof DestList.Type

export const RemoveDestRequest = Schema.Struct({
  id: BoxId,
  dest: field(Text, "The dest to remove, relative to the box's root."),
  force: optional(Schema.Boolean, "Remove it even if it holds files that no sync or step wrote. They are not kept."),
})
export type RemoveDestRequest = typeof RemoveDestRequest.Type

export const RemoveDestResult = Schema.Struct({
  ok: field(Schema.Boolean, "The dest is gone."),
  dest: field(Schema.String, "The dest, relative to the root."),
  removed: field(Strings, "The trees that went: dest, the dests inside it, its baseline and the trees of its checks."),
  stoppedJobs: field(Schema.Number, "How many jobs were still running there."),
})
export type RemoveDestResult = typeof RemoveDestResult.Type
