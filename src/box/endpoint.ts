// The far side, as operations see it. `remote/` implements it over a connection.

import type { Socket } from "node:net"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Caller } from "../domain/caller.ts"
import type { Extras, ExtrasListing } from "../domain/comparison.ts"
import type { ContentInlet } from "../domain/content.ts"
import type { BoxError, FsError, InvalidRequestError } from "../domain/errors.ts"
import type { StreamName } from "../domain/events.ts"
import type { Glob } from "../domain/glob.ts"
import type { RelPath } from "../domain/path.ts"
import type { LocalPlace } from "../domain/selection.ts"
import type { TerminalSize } from "../domain/terminal.ts"
import type { Changes } from "../domain/tree.ts"
import type { Checked } from "../wire/check-messages.ts"
import type { CleanTree } from "../wire/check-tree-messages.ts"
import type { CompareTrees, TreesCompared } from "../wire/compare-messages.ts"
import type { DestHasWork, DestList, DestRemoved } from "../wire/dest-messages.ts"
import type { BaselineFound, Exec, Exited, Started } from "../wire/exec-messages.ts"
import type { Message } from "../wire/fields.ts"
import type { JobState, ReadJob, StartJob } from "../wire/job-messages.ts"
import type { PREPARE_EVENTS, Prepare } from "../wire/prepare-messages.ts"
import type { Listed, Look, Survey, Surveyed } from "../wire/pull-messages.ts"
import type { Deletion, Overwritten } from "../wire/sync-messages.ts"
import type { Stalled } from "./stall.ts"
import type { BoxFault, BoxStep, FieldsOf, FileEntries, Workspace, WorkspaceSpec } from "./workspace.ts"

export type { CloneOutcome, CloneRequest, DepsTrouble } from "../wire/clone-messages.ts"
export type { BoxFault, BoxStep, Deletion, FileEntries, Overwritten }

/** One box, for as long as its connection lasts. Any number of these operations may run at once. */
export interface Endpoint {
  /** Real and absolute. */
  readonly root: string
  /** Aborts when the connection is over. */
  readonly ended: AbortSignal
  /** A path in a request's `field`, counted from the root. */
  readonly pathOf: (field: string, text: string) => Effect.Effect<RelPath, InvalidRequestError, Caller>
  readonly capabilities: Effect.Effect<Capabilities, BoxFault>
  /** Has the box lock a folder and start to scan it. The lock goes with the scope. */
  readonly workspace: (spec: WorkspaceSpec) => Effect.Effect<Workspace, BoxFault | FsError, Scope.Scope | Caller>
  /** Starts a command, once, whatever happens. If it still runs when the scope closes, it is ended. */
  readonly spawn: (command: BoxCommand) => Effect.Effect<Process, BoxFault, Scope.Scope>
  readonly files: BoxFiles
  readonly ports: BoxPorts
  readonly jobs: BoxJobs
  readonly dests: BoxDests
  /** Has the box make a tree's steps current. It holds a step's locks until that is answered, or the scope closes. */
  readonly prepare: (order: PrepareOrder) => Effect.Effect<Preparation, BoxError, Scope.Scope>
  /** The baseline of the dest that a command's folder lies in. */
  readonly findBaseline: (place: Pick<BoxCommand, "cwd" | "orRoot">) => Effect.Effect<FoundBaseline, BoxFault>
  /** How a dest differs from its baseline, in files and in dependencies. */
  readonly compareTrees: (
    question: FieldsOf<typeof CompareTrees>,
  ) => Effect.Effect<FieldsOf<typeof TreesCompared>, BoxFault>
  /** Waits until no other check of this dest is going on, and keeps others waiting for as long as the scope lasts. */
  readonly holdCheckTrees: (dest: RelPath) => Effect.Effect<void, BoxFault, Scope.Scope>
  /** Removes from one of a check's trees what its last sync did not write, and is not to be kept. */
  readonly cleanTree: (order: FieldsOf<typeof CleanTree>) => Effect.Effect<void, BoxFault>
}

export type Capabilities = FieldsOf<typeof Checked> & { readonly roundTripMs: number }

/** What the box holds, for bringing it here. */
export interface BoxFiles {
  /** The files below a folder, or one file under its own name. */
  readonly list: (path: RelPath, exclude: ReadonlyArray<Glob>) => BoxStep<BoxListing>
  /** Pours files of a listing into `inlet`. One file comes under the name that `wanted` gives it. */
  readonly read: (from: Pick<BoxListing, "path" | "isFile">, wanted: FileEntries, inlet: ContentInlet) => BoxStep<void>
  /** How a dest differs from what syncs wrote there. No sync lands in it until the scope closes. */
  readonly survey: (spec: SurveySpec) => Effect.Effect<DestSurvey, BoxFault | Stalled, Scope.Scope | Caller>
  /** What these paths of a dest hold, and what a sync or a pull last made them hold. */
  readonly look: (dest: RelPath, paths: ReadonlyArray<RelPath>, reading: LookDepth) => BoxStep<TwoVersions>
  /** Has the box count these files as synced, since a pull has brought them to the checkout. */
  readonly adopt: (origin: SyncedPair, treeId: string | undefined, files: Changes) => BoxStep<void>
  /** The id of the last whole tree that went to a dest, by this machine's own record. */
  readonly lastSentId: (origin: SyncedPair) => Effect.Effect<string | undefined, never, Caller>
}

export interface BoxPorts {
  /** Connects to a port of the box's loopback, for as long as the scope lasts. */
  readonly dial: (port: number) => Effect.Effect<Tunnel, BoxFault, Scope.Scope>
  /** Whether the box's loopback is this machine's. */
  readonly sharesLoopback: Effect.Effect<boolean, BoxFault>
}

/** A dest, and the folder on this machine that last synced to it. */
export interface SyncedPair {
  readonly dest: RelPath
  readonly checkout: string
}

export type BoxListing = Pick<FieldsOf<typeof Listed>, "isFile" | "leftOut" | "leftOutPaths"> & {
  /** As it was asked for, and as it really is. */
  readonly path: RelPath
  readonly place: RelPath
  readonly files: FileEntries
  /** The dests around and below it. */
  readonly origins: ReadonlyArray<SyncedPair>
  /** For files that a sync overwrote: what they were edits of. */
  readonly ancestors: Changes | undefined
}

export type SurveySpec = Pick<Message<typeof Survey>, "path" | "useJournal" | "isHeld"> & {
  /** The extras that a sync has just seen there. */
  readonly expected?: Extras
}

export type DestSurvey = FieldsOf<typeof Surveyed> &
  Pick<Workspace, "explore"> & {
    /** There is none if the last sync came from another machine. */
    readonly checkout: string | undefined
    /** Files that a sync wrote, and that are no longer as it left them. */
    readonly changed: ReadonlyMap<RelPath, "sent" | "other">
    readonly outermost: ExtrasListing
  }

export type LookDepth = Message<typeof Look>["reading"]

export interface TwoVersions {
  readonly held: Changes
  readonly written: Changes
  readonly treeId: string | undefined
}

export type FoundBaseline = FieldsOf<typeof BaselineFound>

export type BoxCommand = FieldsOf<typeof Exec>

export type CommandExit = FieldsOf<typeof Exited>

export type DestAround = NonNullable<Message<typeof Started>["dest"]>

export type PrepareOrder = FieldsOf<typeof Prepare>

export type PrepareEvent = Message<(typeof PREPARE_EVENTS)[number]>

export interface Preparation {
  /** The last is `prepared`. */
  readonly next: Effect.Effect<PrepareEvent, BoxFault>
  /** Tells whether the step that was due has succeeded. */
  readonly answer: (ok: boolean) => Effect.Effect<void, BoxFault>
  /** For a clean room that is `prepared`: ends its services. */
  readonly release: Effect.Effect<void>
}

export interface Process {
  readonly jobId: string
  /** Its real place. */
  readonly cwd: RelPath
  /** The synced folder that it runs in, if any. */
  readonly dest: DestAround | undefined
  /** For a command with `hasInput`. A write waits while the command is behind, so `drain` must be going on. */
  readonly stdin: { readonly write: (bytes: Buffer) => Effect.Effect<void>; readonly end: Effect.Effect<void> }
  /** For a command with a `terminal`. */
  readonly resize: (size: TerminalSize) => Effect.Effect<void>
  /** Hands each piece of output to `take`, and gives how the command ended. Output waits for as long as `take` does. */
  readonly drain: <R>(
    take: (stream: StreamName, bytes: Buffer) => Effect.Effect<void, never, R>,
    /** For a command with `observe`: gets each line of its events. */
    onEvent?: (line: string) => void,
  ) => Effect.Effect<CommandExit, BoxFault, R>
}

export interface Tunnel {
  /** Joins a local connection to the box's, until both directions have ended. If either breaks, both are reset. */
  readonly carry: (socket: Socket) => Effect.Effect<void>
}

export type JobOrder = Omit<FieldsOf<typeof StartJob>, "jobId"> & Pick<BoxCommand, "jobId">

export type JobReading = Omit<FieldsOf<typeof ReadJob>, "jobId">

export type BoxJobState = FieldsOf<typeof JobState>

/** A job whose log is being read. */
export interface BoxJob extends Pick<Process, "jobId" | "cwd" | "dest"> {
  readonly drain: <R>(
    take: (stream: StreamName, bytes: Buffer, skipped?: number) => Effect.Effect<void, never, R>,
  ) => Effect.Effect<BoxJobState, BoxFault, R>
}

/** The box's record of commands, whichever client started them. Closing a scope here ends none of them. */
export interface BoxJobs {
  /** Starts a command in the background. Its log is read until it is ready or has ended. */
  readonly start: (order: JobOrder, input: Buffer | undefined) => Effect.Effect<BoxJob, BoxFault, Scope.Scope>
  readonly read: (jobId: string, reading: JobReading) => Effect.Effect<BoxJob, BoxFault, Scope.Scope>
  /** The newest comes first. */
  readonly list: Effect.Effect<ReadonlyArray<BoxJobState>, BoxFault>
  readonly stop: (jobId: string) => Effect.Effect<BoxJobState, BoxFault>
}

/** The folders that syncs have made, whichever client ran them. */
export interface BoxDests {
  /** Whichever of the two folders is this checkout's, or can be made so. */
  readonly claim: (
    from: LocalPlace,
    usual: RelPath,
    spare: RelPath,
    isDry: boolean,
  ) => Effect.Effect<RelPath, BoxFault, Caller>
  readonly list: Effect.Effect<Message<typeof DestList>["dests"], BoxFault, Caller>
  readonly remove: (
    dest: RelPath,
    force: boolean,
  ) => Effect.Effect<Message<typeof DestRemoved> | Message<typeof DestHasWork>, BoxFault, Caller>
  /** What would be lost with the whole root. If nothing would, all jobs are stopped. */
  readonly vacate: Effect.Effect<Message<typeof DestHasWork>, BoxFault, Caller>
  /** Has this machine forget its syncs to dests that are gone. If it knows only of `present`, it asks the box nothing. */
  readonly forgetGone: (present?: RelPath) => Effect.Effect<void, never, Caller>
}
