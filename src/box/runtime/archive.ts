// Gets the runtime's archive onto this machine. npm does the fetching, since only it knows all of the user's registry
// settings: scopes, tokens, proxies and certificates.
import { createHash } from "node:crypto"
import { dirname, join } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import { Caller, callerPath, type Environment } from "../../domain/caller.ts"
import { BoxError, type RuntimeFault } from "../../domain/errors.ts"
import { messageOf, toMB } from "../../domain/text.ts"
import { randomId } from "../../fs/disk.ts"
import { findHome } from "../../fs/home.ts"
import { hasReason, runProgram, withFileSystem } from "../../fs/platform.ts"
import { MOST_SAID } from "../pipe.ts"
import { programEnv } from "../program.ts"
import { failIfStalled, stallMs } from "../stall.ts"
import { archiveNameOf, type Build, packageOf } from "./builds.ts"

/** Names the archive, or a folder of archives, for a user with no network. */
const RUNTIME_VARIABLE = "BOXSYNC_RUNTIME"

const ARCHIVES_KEPT = 4
const DRAFT = "draft-"
/** A draft this old was left by a client that was killed. */
const ABANDONED_MS = 24 * 60 * 60 * 1000
const LOOK_MS = 100
/** npm needs a while to start, and shows nothing meanwhile. */
const LEAST_STALL_MS = 15_000

const refused = (runtime: RuntimeFault, message: string, cause?: unknown): BoxError =>
  new BoxError({ reason: "unreachable", runtime, message, cause })

const byHand = (build: Build): string =>
  `Run npm pack ${packageOf(build)} on a machine with a network, and set ${RUNTIME_VARIABLE} to the file that it makes.`

const isPinned = (file: string, build: Build): Effect.Effect<boolean, BoxError, FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const { type, size } = yield* fs.stat(file)
    if (type !== "File" || Number(size) !== build.archiveBytes) return false
    const hash = yield* Stream.runFold(fs.stream(file), createHash("sha512"), (hash, chunk) => hash.update(chunk))
    return `sha512-${hash.digest("base64")}` === build.integrity
  }).pipe(
    Effect.mapError(({ cause }) =>
      refused(
        "fetch",
        `The runtime for a box with no Node cannot be read (${messageOf(cause)}). ${byHand(build)}`,
        cause,
      ),
    ),
  )

const namedArchive = (path: string, build: Build): Effect.Effect<string, BoxError, FileSystem> =>
  Effect.gen(function* () {
    const stats = yield* Effect.option((yield* FileSystem).stat(path))
    const file = Option.exists(stats, ({ type }) => type === "Directory") ? join(path, archiveNameOf(build)) : path
    if (yield* isPinned(file, build)) return file
    const fault = `${RUNTIME_VARIABLE} names ${file}, whose hash is not that of ${packageOf(build)}, which the box needs.`
    return yield* refused("hash", `${fault} ${byHand(build)}`)
  })

const complaintsIn = (stderr: string): string =>
  stderr
    .split("\n")
    .filter((line) => /\w/.test(line.replace(/^npm \S+/, "")) && !/logs-max|rerun/.test(line))
    .join("\n")
    .slice(0, MOST_SAID)

const npmPack = (build: Build, draft: string, env: Environment): Effect.Effect<void, BoxError> => {
  // With a cache of its own, the download can be watched as it grows.
  const places = [`--pack-destination=${draft}`, `--cache=${draft}/cache`, "--workspaces=false"]
  const manners = ["--ignore-scripts", "--no-dry-run", "--no-update-notifier", "--loglevel=error", "--logs-max=0"]
  const retries = ["--fetch-retries=1", "--fetch-retry-mintimeout=500"]
  const PATH = [env.PATH, dirname(process.execPath)].filter(Boolean).join(":")
  const what = `The box has no Node, and the runtime for it, ${packageOf(build)}, could not be fetched`
  return runProgram(["npm", "pack", packageOf(build), ...places, ...manners, ...retries], { ...env, PATH }, draft).pipe(
    Effect.mapError((error) => (hasReason("NotFound")(error) ? "npm is not on the PATH." : error.message)),
    Effect.flatMap(({ exitCode, stderr }) => (exitCode === 0 ? Effect.void : Effect.fail(complaintsIn(stderr)))),
    Effect.mapError((said) => refused("fetch", `${what}:\n${said.replace(/^/gm, "  ")}\n${byHand(build)}`)),
  )
}

interface Cached {
  readonly name: string
  readonly size: number
  readonly at: number
}

/** What is in the folder. Other processes may be removing some of it. */
const listed = (folder: string, recursive: boolean): Effect.Effect<Array<Cached>, never, FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const names = yield* Effect.orElseSucceed(fs.readDirectory(folder, { recursive }), () => [])
    return yield* Effect.allSuccesses(
      names.map((name) =>
        Effect.map(fs.stat(join(folder, name)), ({ size, mtime }) => ({
          name,
          size: Number(size),
          at: Option.getOrUndefined(mtime)?.getTime() ?? 0,
        })),
      ),
    )
  })

const isDraft = ({ name }: Cached): boolean => name.startsWith(DRAFT)

const remove = (path: string): Effect.Effect<void, never, FileSystem> =>
  Effect.ignore(Effect.flatMap(FileSystem, (fs) => fs.remove(path, { recursive: true })))

const clearOld = (folder: string): Effect.Effect<void, never, FileSystem> =>
  Effect.gen(function* () {
    const entries = yield* listed(folder, false)
    const abandoned = entries.filter((entry) => isDraft(entry) && Date.now() - entry.at > ABANDONED_MS)
    const archives = entries.filter((entry) => !isDraft(entry)).sort((a, b) => b.at - a.at)
    for (const { name } of [...abandoned, ...archives.slice(ARCHIVES_KEPT)]) yield* remove(join(folder, name))
  })

const fetchTo = (file: string, build: Build, env: Environment): Effect.Effect<void, BoxError, FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const draft = join(dirname(file), DRAFT + randomId())
    const fetched = join(draft, archiveNameOf(build))
    yield* Effect.acquireRelease(fs.makeDirectory(draft, { recursive: true, mode: 0o700 }), () => remove(draft))
    // In a project of its own npm reads no other's .npmrc. `--prefix` would also hide the user's global one.
    yield* fs.writeFileString(join(draft, "package.json"), "{}")
    yield* npmPack(build, draft, env)
    if (!(yield* isPinned(fetched, build))) {
      const fault = `What your npm registry gave for ${packageOf(build)} has not the hash that boxsync pins, so it was not used.`
      return yield* refused("hash", `${fault} ${byHand(build)}`)
    }
    yield* fs.rename(fetched, file)
    yield* clearOld(dirname(file))
  }).pipe(
    Effect.scoped,
    Effect.mapError((error) =>
      error._tag === "BoxError"
        ? error
        : refused("fetch", `The runtime cannot be cached (${messageOf(error.cause)}). ${byHand(build)}`, error.cause),
    ),
  )

/** Boxes that connect together wait for one fetch. Two processes may both fetch, and each renames a whole file. */
const oneAtATime = Effect.unsafeMakeSemaphore(1).withPermits(1)

/** The path of the verified archive. While it is fetched, `onFetching` keeps hearing how many bytes have come. */
export const archiveOf = (build: Build, onFetching: (bytes: number) => void): Effect.Effect<string, BoxError, Caller> =>
  Effect.gen(function* () {
    const { env } = yield* Caller
    const named = env[RUNTIME_VARIABLE]
    if (named) return yield* namedArchive(yield* callerPath(named), build)
    const file = join(findHome(env).cache, "runtimes", archiveNameOf(build))
    const isCached = Effect.orElseSucceed(isPinned(file, build), () => false)
    let written = 0
    const look = Effect.map(listed(dirname(file), true), (entries) => {
      // Of the files that fetches are writing, the largest is an archive.
      const sizes = entries.filter(isDraft).map(({ size }) => size)
      written = sizes.reduce((sum, size) => sum + size, 0)
      onFetching(Math.max(0, ...sizes))
    })
    yield* Effect.unlessEffect(fetchTo(file, build, yield* programEnv), isCached).pipe(
      oneAtATime,
      Effect.raceFirst(Effect.forever(Effect.delay(look, LOOK_MS))),
      failIfStalled(() => written, Math.max(yield* stallMs, LEAST_STALL_MS)),
      Effect.catchTag("Stalled", ({ message }) => {
        const what = `The fetch of ${packageOf(build)} (${toMB(build.archiveBytes)} MB) for a box with no Node stalled.`
        return refused("fetch", `${what} ${message} ${byHand(build)}`)
      }),
      Effect.unlessEffect(isCached),
    )
    yield* Effect.ignore((yield* FileSystem).utimes(file, new Date(), new Date()))
    return file
  }).pipe(withFileSystem)
