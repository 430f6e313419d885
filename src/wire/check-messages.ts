import * as v from "valibot"
import { Count, message } from "./fields.ts"

/** The agent answers with the same. */
export const Ping = message("ping", {})

export const Check = message("check", {})

export const Checked = message("checked", {
  node: v.string(),
  nodePath: v.string(),
  runtime: v.optional(v.string()),
  freeBytes: v.optional(Count),
  cloneMethod: v.optional(v.picklist(["reflink", "copy"])),
  /** The OS error, if nothing could be written in the root. */
  writeError: v.optional(v.string()),
})
