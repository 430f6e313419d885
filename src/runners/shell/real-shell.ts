// Runs the real shell as it would have run by itself, and passes on its output, its signals and its calls.
import { type ChildProcess, execFileSync, type StdioOptions, spawn } from "node:child_process"
import { fstatSync, rmSync } from "node:fs"
import { constants } from "node:os"
import { posix } from "node:path"
import type { Duplex } from "node:stream"
import type { StreamName } from "../../domain/events.ts"
import type { Variables } from "../runner.ts"
import type { Words } from "./programs.ts"
import { Relay, SYSTEM_ENV } from "./relay.ts"

const PASSED_SIGNALS = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2"] as const
const NOT_FOUND = 127

export interface Exit {
  /** As a shell would tell it. */
  readonly code: number
  readonly signal: NodeJS.Signals | null
}

/** What the rewritten line says before and after a part. */
export interface Call {
  readonly moment: "start" | "end"
  readonly index: number
  readonly exitCode: number
  readonly stopsOnError: boolean
  readonly folder: string
}

export interface Watcher {
  readonly spawned: (pid: number | undefined) => void
  readonly see: (stream: StreamName, bytes: Buffer) => void
  /** Gives the exit code that the shell goes on with. */
  readonly answer: (call: Call) => number
}

const exitOf = (child: ChildProcess): Promise<Exit> =>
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
const relaysIn = (folder: string, see: Watcher["see"]): Array<Relay> => {
  const [out, err] = [fstatSync(1), fstatSync(2)]
  const streams: Array<StreamName> =
    out.ino !== 0 && out.ino === err.ino && out.dev === err.dev ? ["stdout"] : ["stdout", "stderr"]
  const pipeOf = (stream: StreamName): string => `${folder}/${stream}-${process.pid}`
  execFileSync("mkfifo", streams.map(pipeOf), { env: SYSTEM_ENV, stdio: "ignore" })
  const relays = streams.map((stream, at) => new Relay(pipeOf(stream), at + 1, (bytes) => see(stream, bytes)))
  for (const stream of streams) rmSync(pipeOf(stream))
  return relays
}

const callOf = (text: string): Call => {
  const [moment, index, exitCode, flags = "", ...folder] = text.split(" ")
  const stopsOnError = flags.includes("e")
  return {
    moment: moment as Call["moment"],
    index: Number(index),
    exitCode: Number(exitCode),
    stopsOnError,
    folder: folder.join(" "),
  }
}

/** `folder` takes the pipes. The shell calls through `descriptor`, if there is one. */
export const runWatched = async (
  [shell = "", ...args]: Words,
  env: Variables,
  { folder, descriptor }: { readonly folder: string; readonly descriptor: number | undefined },
  watcher: Watcher,
): Promise<Exit> => {
  const relays = relaysIn(folder, watcher.see)
  const stdio: StdioOptions = [0, relays[0]?.inlet, relays.at(-1)?.inlet]
  if (descriptor !== undefined) stdio.push(...Array(descriptor - stdio.length).fill("ignore"), "pipe")
  const child = spawn(shell, args, { stdio, env, argv0: posix.basename(shell) })
  const exit = exitOf(child)
  watcher.spawned(child.pid)

  const calls = descriptor === undefined ? undefined : (child.stdio.at(descriptor) as Duplex | undefined)
  let answered = Promise.resolve()
  let text = ""
  const answer = async (call: Call): Promise<void> => {
    await Promise.all(relays.map((relay) => relay.flush()))
    calls?.write(`${watcher.answer(call)}\n`)
  }
  calls?.on("error", () => {}).setEncoding("utf8")
  calls?.on("data", (more: string) => {
    const whole = (text + more).split("\0")
    text = whole.pop() ?? ""
    for (const one of whole) answered = answered.then(() => answer(callOf(one)))
  })

  await exit
  calls?.destroy()
  await answered
  await Promise.all(relays.map((relay) => relay.close()))
  return exit
}
