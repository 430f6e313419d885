import * as Effect from "effect/Effect"
import type * as Schema from "effect/Schema"
import { timeSetting } from "../../box/stall.ts"
import { type Caller, type CallerService, type Origin, onBehalfOf } from "../../domain/caller.ts"
import type { InvalidRequestError } from "../../domain/errors.ts"
import type { CallEvent, CommandStart, OutputChunk, Progress } from "../../domain/events.ts"
import type { Unworded } from "../../domain/notes.ts"
import type { PortPair } from "../../domain/ports.ts"
import { decodeRequest } from "../../domain/schema.ts"
import type { SetupResult } from "../../domain/setup.ts"
import type { SyncResult } from "../../domain/sync-result.ts"
import { termsOf, type Voice } from "../../domain/voice.ts"
import type { ExecDefaults } from "../../ops/exec/exec.ts"
import { worded } from "../notes/word.ts"
import { CallOrigin } from "../origin.ts"

/** What a front end passes beside a request. A callback gets `box` only in a group. */
export interface CallOptions extends ExecDefaults {
  /** Whose terms notes and errors use. The default is `library`. */
  readonly voice?: Voice | undefined
  /** The checkout whose default box is meant. An operation takes it from its request. */
  readonly localPath?: string | undefined
  readonly onProgress?: ((progress: Progress) => void) | undefined
  /** How often `onProgress` is called. The default is `BOXSYNC_PROGRESS_MS`, else 10 s. */
  readonly progressMs?: number | undefined
  readonly onStage?: ((message: string, box?: string) => void) | undefined
  /** Called for each tree's run, before any of its output. */
  readonly onStart?: ((start: CommandStart) => void) | undefined
  /** Gets all output as it comes. While a promise that it returns is pending, the command's output waits. */
  readonly onOutput?: ((chunk: OutputChunk, box?: string) => void | Promise<void>) | undefined
  /** Called between the sync and the command. */
  readonly onSynced?: ((result: SyncResult, box?: string) => void) | undefined
  /** Called between set-up, if there is any, and the command. */
  readonly onPrepared?: ((result: SetupResult, box?: string) => void) | undefined
  /** Called once the request's ports are open here. */
  readonly onForwarded?: ((ports: ReadonlyArray<PortPair>) => void) | undefined
  /** Called when a connection to one of them is turned away, also after the call has returned. */
  readonly onNotForwarded?: ((pair: PortPair, why: string) => void) | undefined
}

const deliver = (event: CallEvent, options: CallOptions): void | Promise<void> => {
  switch (event.type) {
    case "progress":
      return void options.onProgress?.(event.progress)
    case "stage":
      return void options.onStage?.(event.message, event.box)
    case "started":
      return void options.onStart?.(event.start)
    case "output":
      return options.onOutput?.(event.chunk, event.box)
    case "forwarded":
      return void options.onForwarded?.(event.ports)
    case "notForwarded":
      return void options.onNotForwarded?.(event.pair, event.message)
    case "prepared":
      return void options.onPrepared?.(worded<SetupResult>(event.result, termsOf(options.voice)), event.box)
    case "synced":
      return void options.onSynced?.(worded<SyncResult>(event.result, termsOf(options.voice)), event.box)
  }
}

const callerOf = (origin: Origin, options: CallOptions, progressMs: number): CallerService => ({
  // Asked only when needed, since it throws in a folder that has been deleted.
  get cwd() {
    return origin.cwd
  },
  localPath: options.localPath,
  env: { ...origin.env },
  umask: process.umask(),
  voice: options.voice ?? "library",
  progressMs: options.onProgress && progressMs,
  emit: (event) => deliver(event, options),
})

/** Runs work with the process that it is done for as its caller. */
export const asCall =
  (options: CallOptions = {}) =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, Exclude<R, Caller>> =>
    Effect.flatMap(Effect.zip(CallOrigin, timeSetting("BOXSYNC_PROGRESS_MS", 10_000)), ([origin, usualMs]) =>
      onBehalfOf(callerOf(origin, options, options.progressMs ?? usualMs))(work),
    )

/** An operation as front ends call it. */
export interface FrontOperation<Request, Result, E, R> {
  (input: Request, options?: CallOptions): Effect.Effect<Result, E | InvalidRequestError, R>
  /** For a front end that has decoded the request itself. */
  readonly decoded: (request: Request, options?: CallOptions) => Effect.Effect<Result, E, R>
}

/** Decodes the request, runs the operation, and words its notes. */
export const frontOperation =
  <Result>() =>
  <Request, Encoded, E, R>(
    schema: Schema.Schema<Request, Encoded> & { readonly fields: object },
    operation: (request: Request, options: CallOptions) => Effect.Effect<Unworded<Result>, E, R>,
  ): FrontOperation<Request, Result, E, Exclude<R, Caller>> => {
    const decoded = (request: Request, options: CallOptions = {}): Effect.Effect<Result, E, Exclude<R, Caller>> =>
      Effect.map(asCall({ ...options, localPath: Object(request).localPath })(operation(request, options)), (result) =>
        worded<Result>(result, termsOf(options.voice)),
      )
    const call = (
      input: Request,
      options?: CallOptions,
    ): Effect.Effect<Result, E | InvalidRequestError, Exclude<R, Caller>> =>
      Effect.flatMap(decodeRequest(schema, input, termsOf(options?.voice)), (request) => decoded(request, options))
    return Object.assign(call, { decoded })
  }
