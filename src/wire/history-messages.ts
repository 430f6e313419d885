import * as v from "valibot"
import type { RepositoryState } from "../domain/history.ts"
import { malformed } from "../domain/wire-error.ts"
import { Count, EntryPath, Id, message } from "./fields.ts"

// What a sync with `git` adds to the messages of `sync-messages.ts`.
//
//   client                             box
//   compare, with a stamp         →    repository, before differences
//   pack…, history, before apply  →    nothing of its own          only if the repository is `behind`

const ObjectId = v.pipe(v.string(), v.regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/))
const RefName = v.pipe(v.string(), v.regex(/^refs\/(heads|remotes|tags)\/[^\0- ]+$/))
const IndexPath = v.pipe(v.string(), v.regex(/^[^\0]+$/))
const Refs = v.array(v.tuple([RefName, ObjectId]))

const heldFields = {
  tips: v.array(ObjectId),
  shallow: v.array(ObjectId),
  withheld: v.optional(Id),
  tags: v.optional(Id),
}

/** `foreign`: dest has a `.git` that boxsync did not make. `noGit`: the box lacks the program. */
export const Repository = message("repository", {
  standing: v.picklist(["current", "behind", "foreign", "noGit"]),
  held: v.optional(v.object(heldFields)),
})

/** The body is the next piece of a thin pack. */
export const Pack = message("pack", {})

/** The body is a `RepositoryState`, as JSON. */
export const History = message("history", {})

const State = v.object({
  ...heldFields,
  head: v.optional(ObjectId),
  branch: v.optional(RefName),
  branches: Refs,
  symbolicRefs: v.array(v.tuple([RefName, RefName])),
  tags: Id,
  tagRefs: v.optional(Refs),
  index: v.object({
    rows: v.array(v.tuple([v.pipe(v.string(), v.regex(/^[0-7]{1,6}$/)), ObjectId, Count, IndexPath])),
    intentToAdd: v.array(IndexPath),
    skipWorktree: v.array(IndexPath),
    assumeUnchanged: v.array(IndexPath),
    editedFiltered: v.optional(v.array(IndexPath)),
  }),
  settings: v.object({
    objectFormat: v.picklist(["sha1", "sha256"]),
    abbrev: Count,
    autocrlf: v.picklist(["true", "false", "input"]),
    symlinks: v.boolean(),
  }),
  ownBlobs: v.optional(
    v.object({ tree: ObjectId, isAllBut: v.boolean(), paths: v.array(EntryPath), crlf: v.array(EntryPath) }),
  ),
})

export const encodeState = (state: RepositoryState): Buffer => Buffer.from(JSON.stringify(state))

export const decodeState = (body: Buffer): RepositoryState => {
  try {
    return v.parse(State, JSON.parse(body.toString()))
  } catch {
    throw malformed("a bad history message")
  }
}
