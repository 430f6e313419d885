import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process"
import * as Effect from "effect/Effect"
import { Caller, type CallerService, type Environment } from "../domain/caller.ts"
import { GitError } from "../domain/errors.ts"
import { MB, MOST_FILES } from "../domain/limits.ts"
import { codeOf } from "../domain/text.ts"
import { countRecords } from "./records.ts"

export interface GitOptions {
  readonly input?: string | Buffer
  readonly env?: Readonly<Record<string, string>>
  /** Settings for this one command, as `key=value`. */
  readonly config?: ReadonlyArray<string>
  /** Exit codes other than 0 that are answers, not failures. */
  readonly answers?: ReadonlyArray<number>
  /** The output is one `-z` record for each file, so that git can be stopped as soon as there are too many. */
  readonly listsFiles?: boolean
}

export interface GitOutput {
  readonly code: number
  readonly stdout: Buffer
  readonly stderr: string
}

/** Runs git for one caller. */
export interface GitRunner {
  readonly caller: CallerService
  /** Runs git in `folder` to its end. An interrupt ends it. */
  readonly run: (
    folder: string,
    args: ReadonlyArray<string>,
    options?: GitOptions,
  ) => Effect.Effect<GitOutput, GitError>
  /** Starts git for a caller that streams its output, and ends it. */
  readonly start: (folder: string, args: ReadonlyArray<string>, options?: GitOptions) => ChildProcessWithoutNullStreams
}

/** Room for the listing of `MOST_FILES` files, and below the longest string that V8 makes. */
const MOST_OUTPUT_BYTES = 400 * MB

const TOO_MANY = `it lists more than one sync can take, which is at most ${MOST_FILES} files. Add the largest untracked folders to .gitignore, or sync a subfolder.`

/** What a hook inherits to aim git at its own repository, and what changes how paths are read. */
const INHERITED =
  /^GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|(INDEX|GRAFT|SHALLOW)_FILE|(ALTERNATE_)?OBJECT_DIRECTOR(Y|IES)|CONFIG|(INTERNAL_SUPER_)?PREFIX|NO_REPLACE_OBJECTS|REPLACE_REF_BASE|QUARANTINE_PATH|ATTR_SOURCE|REFERENCE_BACKEND|\w+_PATHSPECS)$/

const environment = (env: Environment, extra: GitOptions["env"]): NodeJS.ProcessEnv => ({
  ...Object.fromEntries(Object.entries(env).filter(([name]) => !INHERITED.test(name))),
  // Failures are told apart by their English text.
  LC_ALL: "C",
  GIT_OPTIONAL_LOCKS: "0",
  GIT_TERMINAL_PROMPT: "0",
  ...extra,
})

/** Makes git read path arguments as names, so that `app/[id]` is no pattern. */
export const LITERAL = { GIT_LITERAL_PATHSPECS: "1" } as const

export const gitFailure = (folder: string, args: ReadonlyArray<string>, said: string): GitError =>
  new GitError({ message: `git ${args[0]} failed in ${folder}: ${said.trim().slice(-2000)}` })

const start = (
  { env }: CallerService,
  folder: string,
  args: ReadonlyArray<string>,
  options: GitOptions = {},
): ChildProcessWithoutNullStreams => {
  const settings = (options.config ?? []).flatMap((setting) => ["-c", setting])
  const git = spawn("git", ["-C", folder, ...settings, ...args], { env: environment(env, options.env) })
  // Git may exit before it has read its input. Its exit code tells why.
  git.stdin.on("error", () => {})
  git.stdin.end(options.input)
  return git
}

/** The first to have `git fetch --stdin`, which a partial clone needs. */
const LEAST_VERSION = "2.29"
const USAGE_ERROR = 129

/** A git that lacks an option prints its whole usage text, which would not tell the user what to do. */
const blameVersion = (
  caller: CallerService,
  folder: string,
  args: ReadonlyArray<string>,
  said: string,
): Effect.Effect<never, GitError> =>
  Effect.flatMap(run(caller, folder, ["version"], { answers: [USAGE_ERROR] }), ({ stdout }) => {
    const version = /\d+(\.\d+)+/.exec(stdout.toString())?.[0] ?? LEAST_VERSION
    const isOld = version.localeCompare(LEAST_VERSION, "en", { numeric: true }) < 0
    const tooOld = `git ${version} is too old for this. Install git ${LEAST_VERSION} or newer.`
    return gitFailure(folder, args, isOld ? tooOld : (said.split("\nusage: ")[0] as string))
  })

const run = (
  caller: CallerService,
  folder: string,
  args: ReadonlyArray<string>,
  options: GitOptions = {},
): Effect.Effect<GitOutput, GitError> =>
  Effect.async((resume) => {
    const git = start(caller, folder, args, options)
    const fail = (said: string): void => resume(Effect.fail(gitFailure(folder, args, said)))
    const stdout: Array<Buffer> = []
    const stderr: Array<Buffer> = []
    let bytes = 0
    let files = 0
    const into = (chunks: Array<Buffer>) => (chunk: Buffer) => {
      bytes += chunk.length
      if (options.listsFiles) files += countRecords(chunk)
      if (bytes <= MOST_OUTPUT_BYTES && files <= MOST_FILES) return void chunks.push(chunk)
      git.kill()
      fail(TOO_MANY)
    }
    git.stdout.on("data", into(stdout))
    git.stderr.on("data", into(stderr))
    git.on("error", (cause) =>
      fail(codeOf(cause) === "ENOENT" ? "git is not on the PATH. Install it, then try again." : cause.message),
    )
    git.on("close", (code, signal) => {
      const said = Buffer.concat(stderr).toString()
      if (code === 0 || (code !== null && options.answers?.includes(code)))
        resume(Effect.succeed({ code, stdout: Buffer.concat(stdout), stderr: said }))
      else if (code === USAGE_ERROR) resume(blameVersion(caller, folder, args, said))
      else fail(signal ? `it was ended by ${signal}. ${said}` : said || `it exited with code ${code}.`)
    })
    return Effect.sync(() => void git.kill())
  })

export const callerGit: Effect.Effect<GitRunner, never, Caller> = Effect.map(Caller, (caller) => ({
  caller,
  start: (...call) => start(caller, ...call),
  run: (...call) => run(caller, ...call),
}))
