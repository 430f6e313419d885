// Gets the runtime's archive onto this machine. npm does the fetching, since only it knows all of the user's registry
// settings: scopes, tokens, proxies and certificates.
import { execFile } from "node:child_process"
import { createHash } from "node:crypto"
import { createReadStream, readdirSync, renameSync, statSync, utimesSync } from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { Caller, callerPath, type Environment } from "../../domain/caller.ts"
import { BoxError, type RuntimeFault } from "../../domain/errors.ts"
import { codeOf, messageOf, toMB } from "../../domain/text.ts"
import { lstatIfPresent, quietly, randomId, removeAll, writeWhole } from "../../fs/disk.ts"
import { findHome } from "../../fs/home.ts"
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

const isPinned = (file: string, build: Build): Effect.Effect<boolean, BoxError> =>
  Effect.tryPromise({
    try: async (signal) => {
      const stats = statSync(file)
      if (!stats.isFile() || stats.size !== build.archiveBytes) return false
      const hash = createHash("sha512")
      for await (const chunk of createReadStream(file, { signal })) hash.update(chunk)
      return `sha512-${hash.digest("base64")}` === build.integrity
    },
    catch: (cause) =>
      refused(
        "fetch",
        `The runtime for a box with no Node cannot be read (${messageOf(cause)}). ${byHand(build)}`,
        cause,
      ),
  })

const namedArchive = (path: string, build: Build): Effect.Effect<string, BoxError> =>
  Effect.gen(function* () {
    const file = quietly(() => statSync(path).isDirectory()) ? join(path, archiveNameOf(build)) : path
    if (yield* isPinned(file, build)) return file
    const fault = `${RUNTIME_VARIABLE} names ${file}, whose hash is not that of ${packageOf(build)}, which the box needs.`
    return yield* refused("hash", `${fault} ${byHand(build)}`)
  })

const npmPack = (build: Build, draft: string, env: Environment): Effect.Effect<void, BoxError> =>
  Effect.async((resume, signal) => {
    // With a cache of its own, the download can be watched as it grows.
    const places = [`--pack-destination=${draft}`, `--cache=${draft}/cache`, "--workspaces=false"]
    const manners = ["--ignore-scripts", "--no-dry-run", "--no-update-notifier", "--loglevel=error", "--logs-max=0"]
    const retries = ["--fetch-retries=1", "--fetch-retry-mintimeout=500"]
    const PATH = [env.PATH, dirname(process.execPath)].filter(Boolean).join(":")
    const options = { cwd: draft, env: { ...env, PATH }, signal, killSignal: "SIGKILL" as const }
    execFile("npm", ["pack", packageOf(build), ...places, ...manners, ...retries], options, (cause, _, stderr) => {
      if (cause === null) return resume(Effect.void)
      const lines = stderr
        .split("\n")
        .filter((line) => /\w/.test(line.replace(/^npm \S+/, "")) && !/logs-max|rerun/.test(line))
      const said = codeOf(cause) === "ENOENT" ? "npm is not on the PATH." : lines.join("\n").slice(0, MOST_SAID)
      const what = `The box has no Node, and the runtime for it, ${packageOf(build)}, could not be fetched`
      resume(refused("fetch", `${what}:\n${said.replace(/^/gm, "  ")}\n${byHand(build)}`, cause))
    }).stdin?.end()
  })

const sizesBelow = (path: string): Array<number> => {
  const stats = quietly(() => lstatIfPresent(path))
  if (!stats?.isDirectory()) return stats ? [stats.size] : []
  return (quietly(() => readdirSync(path)) ?? []).flatMap((name) => sizesBelow(join(path, name)))
}

/** Of the files that fetches are writing. The largest is an archive. */
const sizesInDrafts = (folder: string): Array<number> =>
  (quietly(() => readdirSync(folder)) ?? [])
    .filter((name) => name.startsWith(DRAFT))
    .flatMap((name) => sizesBelow(join(folder, name)))

const clearOld = (folder: string): void => {
  const entries = readdirSync(folder).map((name) => ({ name, at: lstatIfPresent(join(folder, name))?.mtimeMs ?? 0 }))
  const abandoned = entries.filter(({ name, at }) => name.startsWith(DRAFT) && Date.now() - at > ABANDONED_MS)
  const archives = entries.filter(({ name }) => !name.startsWith(DRAFT)).sort((a, b) => b.at - a.at)
  for (const { name } of [...abandoned, ...archives.slice(ARCHIVES_KEPT)]) removeAll(join(folder, name))
}

const fetchTo = (file: string, build: Build, env: Environment): Effect.Effect<void, BoxError> =>
  Effect.suspend(() => {
    const draft = join(dirname(file), DRAFT + randomId())
    const fetched = join(draft, archiveNameOf(build))
    const inCache = (work: () => void): Effect.Effect<void, BoxError> =>
      Effect.try({
        try: work,
        catch: (cause) =>
          refused("fetch", `The runtime cannot be cached (${messageOf(cause)}). ${byHand(build)}`, cause),
      })
    return Effect.gen(function* () {
      // In a project of its own npm reads no other's .npmrc. `--prefix` would also hide the user's global one.
      yield* inCache(() => writeWhole(join(draft, "package.json"), "{}", 0o644))
      yield* npmPack(build, draft, env)
      if (!(yield* isPinned(fetched, build))) {
        const fault = `What your npm registry gave for ${packageOf(build)} has not the hash that boxsync pins, so it was not used.`
        return yield* refused("hash", `${fault} ${byHand(build)}`)
      }
      yield* inCache(() => renameSync(fetched, file))
      quietly(() => clearOld(dirname(file)))
    }).pipe(Effect.ensuring(Effect.sync(() => quietly(() => removeAll(draft)))))
  })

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
    const look = Effect.sync(() => {
      const sizes = sizesInDrafts(dirname(file))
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
    quietly(() => utimesSync(file, new Date(), new Date()))
    return file
  })
