import { statSync } from "node:fs"
import { basename, isAbsolute, resolve } from "node:path"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { Box } from "../../../box/service.ts"
import type { InvalidRequestError } from "../../../domain/errors.ts"
import { destNameFor } from "../../../domain/path.ts"
import { optional, Text } from "../../../domain/schema.ts"
import { SyncRequest } from "../../../domain/sync-request.ts"
import type { SyncResult } from "../../../domain/sync-result.ts"
import { quietly } from "../../../fs/disk.ts"
import { commandLayer, oneShotLayer, type Services } from "../../layer.ts"
import { asCall } from "../../operations/call.ts"
import type { Output } from "../output.ts"
import { interruptedText } from "../render/sync.ts"

/** `SyncRequest` as it is typed: both paths have defaults, and `baselineDeps` is a `--no-` flag. */
export const syncFields = {
  ...SyncRequest.fields,
  localPath: optional(Text, "The local folder, or one file, to send. The default is the current folder."),
  dest: optional(Text, "Where it goes, relative to the box's root. The default is the name of LOCAL."),
  baselineDeps: optional(Schema.Boolean, "Do not give the baseline dest's node_modules folders."),
  git: optional(Schema.Boolean, "Make each tree a git repository at its commit, with recent history."),
  gitFull: optional(Schema.Boolean, "As --git, with all ancestors of HEAD and of the base."),
  noGit: optional(Schema.Boolean, "Send no history, whatever boxsync.json says."),
}

const absolute = (path: string, { invocation }: Output): string =>
  isAbsolute(path) ? resolve(path) : resolve(invocation.cwd, path)

/** One file keeps its name. */
export const defaultDest = (localPath: string, output: Output): string => {
  const path = absolute(localPath, output)
  return quietly(() => statSync(path).isDirectory()) ? destNameFor(basename(path)) : basename(path)
}

/** The services for a command that a resident process may run, about the checkout at `localPath`. */
export const servicesFor = (output: Output, localPath = "."): Layer.Layer<Services> =>
  output.warm ? commandLayer(output.warm(absolute(localPath, output))) : oneShotLayer

type TypedSync = Pick<Schema.Struct.Type<typeof syncFields>, "localPath" | "dest" | "git" | "gitFull" | "noGit">

/** A sync's request, from `syncFields`. Of flags that disagree about git, `--no-git` wins. */
export const withPaths = <A extends TypedSync>(
  { git, gitFull, noGit, ...input }: A,
  output: Output,
): Omit<A, "git" | "gitFull" | "noGit"> & Pick<SyncRequest, "localPath" | "dest" | "git"> => {
  const localPath = input.localPath ?? "."
  return {
    ...input,
    localPath,
    dest: input.dest ?? defaultDest(localPath, output),
    git: noGit ?? (gitFull ? "full" : git),
  }
}

/** Finds which box or group is meant, so that all output can name it. */
export const nameBox = (
  id: string | undefined,
  output: Output,
  localPath?: string,
): Effect.Effect<string, InvalidRequestError, Box> =>
  Effect.map(
    Effect.flatMap(Box, (boxes) => asCall({ localPath })(boxes.find(id))),
    (box) => {
      output.box = box.id
      return box.id
    },
  )

/** Ctrl-C in the middle of a sync must not pass in silence. */
export const tellIfInterrupted =
  (box: string, output: Output, isSyncing: () => boolean) =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
    Effect.onInterrupt(work, () =>
      Effect.sync(() => isSyncing() && output.remark((style) => interruptedText(box, style))),
    )

/** These name a box, but are about the checkout. */
const SAME_FOR_ALL_BOXES = /^(?:uncommitted|ignored-folders|settings-ignored)$/

/** Leaves out the notes that an earlier box of a group has had. */
export const withNewNotes = (): ((result: SyncResult) => SyncResult) => {
  const told = new Set<string>()
  return (result) => {
    const gists =
      result.notes?.map((note, at) => SAME_FOR_ALL_BOXES.exec(result.noteCodes?.[at] ?? "")?.[0] ?? note) ?? []
    const notes = result.notes?.filter((_, at) => !told.has(gists[at] as string))
    for (const gist of gists) told.add(gist)
    return { ...result, notes }
  }
}
