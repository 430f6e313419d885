import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { FsError } from "../domain/errors.ts"
import { Slices } from "../domain/slices.ts"
import { messageOf } from "../domain/text.ts"
import { findHome, type Home } from "./home.ts"
import { Keeper } from "./keeper.ts"

/** How many scans, caches and remembered trees stay in memory between calls. */
const MOST_KEPT = 48

export interface FsService {
  readonly home: Home
  /** Whether this process will make further calls, so that watching folders pays. */
  readonly isLongLived: boolean
  /** What stays warm between calls. */
  readonly kept: Keeper
}

export class Fs extends Context.Tag("boxsync/Fs")<Fs, FsService>() {}

export const makeFsLayer = (options: { readonly isLongLived: boolean }): Layer.Layer<Fs> =>
  Layer.scoped(
    Fs,
    Effect.acquireRelease(
      Effect.sync(() => ({ ...options, home: findHome(), kept: new Keeper(MOST_KEPT) })),
      (fs) => Effect.sync(() => fs.kept.close()),
    ),
  )

const toFsError = (cause: unknown): FsError => new FsError({ message: messageOf(cause), cause })

/** Runs a short piece of disk work. */
export const onDisk = <A>(work: () => A): Effect.Effect<A, FsError> => Effect.try({ try: work, catch: toFsError })

/** Runs a long piece of disk work, which an interrupt stops at its next pause. */
export const inSlices = <A>(work: (slices: Slices) => Promise<A>, onPause?: () => void): Effect.Effect<A, FsError> =>
  Effect.tryPromise({ try: (signal) => work(new Slices(signal, onPause)), catch: toFsError })
