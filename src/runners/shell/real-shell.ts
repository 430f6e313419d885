// Runs the real shell as it would have run by itself, and passes on its output, its signals and its calls.
import { type ChildProcess, execFileSync, spawn } from "node:child_process"
import { fstatSync, rmSync } from "node:fs"
import { constants } from "node:os"
import { posix } from "node:path"
import type { StreamName } from "../../domain/events.ts"
import type { Variables } from "../runner.ts"
import { type Call, type Descriptors, Switchboard } from "./calls.ts"
import type { Words } from "./programs.ts"
import { Relay, SYSTEM_ENV } from "./relay.ts"

const PASSED_SIGNALS = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2"] as const
const NOT_FOUND = 127

export interface Exit {
  /** As a shell would tell it. */
  readonly code: number
  readonly signal: NodeJS.Signals | null
}

export interface Watcher {
  readonly spawned: (pid: number | undefined) => void
  readonly see: (stream: StreamName, bytes: Buffer) => void
  /** Gives the exit code that the shell goes on with. */
  readonly answer: (call: Call) => number
}

export const exitOf = (child: ChildProcess): Promise<Exit> =>
  new Promise((resolve) => {
    for (const name of PASSED_SIGNALS) process.on(name, () => child.kill(name))
    child.on("error", ({ message }) => {
      console.error(message)
      resolve({ code: NOT_FOUND, signal: null })
    })
    child.on("exit", (code, signal) => resolve({ code: code ?? 128 + constants.signals[signal ?? "SIGKILL"], signal }))
  })

/** For a command that is not observed. The shell gives the usual words and codes if it cannot be started. */
export const runPlainly = (words: Words, env: Variables): Promise<Exit> =>
  exitOf(spawn("/bin/sh", ["-c", 'exec "$@"', "sh", ...words], { stdio: "inherit", env }))

/** Ends this process in the same way. */
export const leaveAs = ({ code, signal }: Exit): never => {
  // A signal that dumps core would dump Node's.
  if (signal !== null && /^SIG(?:HUP|INT|TERM|KILL|USR2)$/.test(signal)) {
    process.removeAllListeners(signal)
    process.kill(process.pid, signal)
  }
  return process.exit(code)
}

/** Two outputs that are one file share a pipe, which keeps their order. */
export const streamsToRelay = (): Array<StreamName> => {
  const out = fstatSync(1)
  const err = fstatSync(2)
  return out.ino !== 0 && out.ino === err.ino && out.dev === err.dev ? ["stdout"] : ["stdout", "stderr"]
}

/** `folder` takes the pipes for a moment. The shell calls through `descriptors`, if there are any. */
export const runWatched = async (
  [shell = "", ...args]: Words,
  env: Variables,
  { folder, descriptors }: { readonly folder: string; readonly descriptors: Descriptors | undefined },
  watcher: Watcher,
): Promise<Exit> => {
  const pipe = (name: string): string => `${folder}/${name}-${process.pid}`
  const pipes = ["stdout", "stderr", "calls", "answers"].map(pipe)
  execFileSync("mkfifo", pipes, { env: SYSTEM_ENV, stdio: "ignore" })
  const relays = streamsToRelay().map(
    (name, at) => new Relay(pipe(name), at + 1, (bytes) => void watcher.see(name, bytes)),
  )
  const board = new Switchboard(pipe("calls"), pipe("answers"))
  for (const one of pipes) rmSync(one)

  const ends = [0, relays[0]?.inlet, relays.at(-1)?.inlet]
  if (descriptors !== undefined) {
    ends[descriptors.calls] = board.ends.calls
    ends[descriptors.answers] = board.ends.answers
  }
  const stdio = Array.from(ends, (end) => end ?? ("ignore" as const))
  const child = spawn(shell, args, { stdio, env, argv0: posix.basename(shell) })
  const exit = exitOf(child)
  watcher.spawned(child.pid)
  const served = board.serve(async (call) => {
    await Promise.all(relays.map((relay) => relay.flush()))
    return watcher.answer(call)
  })

  await exit
  board.hangUp()
  await served
  await Promise.all(relays.map((relay) => relay.close()))
  return exit
}
