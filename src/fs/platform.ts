// Plumbing by `@effect/platform-node`. It takes a while to load, so nothing that a warm sync passes imports this.
import { dirname } from "node:path"
import * as Command from "@effect/platform/Command"
import type { PlatformError } from "@effect/platform/Error"
import { FileSystem } from "@effect/platform/FileSystem"
import * as NodeCommandExecutor from "@effect/platform-node/NodeCommandExecutor"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { Environment } from "../domain/caller.ts"
import { randomId } from "./disk.ts"

export const withFileSystem = <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, Exclude<R, FileSystem>> =>
  Effect.provide(work, NodeFileSystem.layer)

export const hasReason =
  (reason: "NotFound" | "AlreadyExists") =>
  (error: PlatformError): boolean =>
    error._tag === "SystemError" && error.reason === reason

/** Nothing where the file is not there. */
export const unlessAbsent = <A, R>(
  work: Effect.Effect<A, PlatformError, R>,
): Effect.Effect<A | undefined, PlatformError, R> =>
  Effect.catchIf(work, hasReason("NotFound"), () => Effect.succeed(undefined))

/** A reader sees all of it or none. A link, as into the user's dotfiles, stays a link, and a file keeps its mode. */
export const replaceFile = (
  path: string,
  text: string,
  newMode = 0o666,
): Effect.Effect<void, PlatformError, FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const target = (yield* unlessAbsent(fs.realPath(path))) ?? path
    const before = yield* unlessAbsent(fs.stat(target))
    const draft = `${target}.${randomId()}.tmp`
    yield* fs.makeDirectory(dirname(target), { recursive: true })
    yield* fs.writeFileString(draft, text, { mode: before?.mode ?? newMode }).pipe(
      Effect.andThen(fs.rename(draft, target)),
      Effect.onError(() => Effect.ignore(fs.remove(draft))),
    )
  })

export interface Ended {
  readonly exitCode: number
  readonly stdout: string
  readonly stderr: string
}

/** Runs a program to its end, with no input and only these variables. An interruption kills it. */
export const runProgram = (
  [program, ...args]: readonly [string, ...Array<string>],
  env: Environment,
  cwd?: string,
): Effect.Effect<Ended, PlatformError> =>
  Effect.gen(function* () {
    const command = Command.make(program, ...args).pipe(Command.env(env, { extendEnv: false }), Command.feed(""))
    const child = yield* Command.start(cwd === undefined ? command : Command.workingDirectory(command, cwd))
    const textOf = (bytes: typeof child.stdout): Effect.Effect<string, PlatformError> =>
      Stream.mkString(Stream.decodeText(bytes))
    const ending = { exitCode: child.exitCode, stdout: textOf(child.stdout), stderr: textOf(child.stderr) }
    return yield* Effect.all(ending, { concurrency: "unbounded" }).pipe(
      Effect.onInterrupt(() => Effect.ignore(child.kill("SIGKILL"))),
    )
  }).pipe(Effect.scoped, Effect.provide(NodeCommandExecutor.layer), withFileSystem)
