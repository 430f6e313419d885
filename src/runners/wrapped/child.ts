// Runs a tool or a test binary in this process's place, and reads its output on the way.
import { execFileSync, spawn, spawnSync } from "node:child_process"
import { rmSync } from "node:fs"
import { dirname } from "node:path"
import type { StreamName } from "../../domain/events.ts"
import type { Variables } from "../runner.ts"
import { type Exit, exitOf, leaveAs, streamsToRelay } from "../shell/real-shell.ts"
import { Relay, SYSTEM_ENV, writeAll } from "../shell/relay.ts"

/** The observed command's. Every bundled probe lies one folder below it. */
export const FOLDER = dirname(dirname(process.argv[1] ?? ""))

/** A longer line is passed on unread. */
const MOST_LINE_BYTES = 1024 * 1024

/** Lines hold a byte in each character, with their newline, so that any output comes through whole. */
export interface LineFilter {
  /** Gives what to print in its place. */
  readonly line: (line: string, stream: StreamName) => string
  readonly end?: () => string
}

/** As text, without colours. */
export const textOf = (bytes: string): string =>
  Buffer.from(bytes, "latin1")
    .toString()
    // biome-ignore lint/suspicious/noControlCharactersInRegex: colours start with one
    .replace(/\x1b(?:\[[\d;]*[mK]|\(B)/g, "")

/** Gives each whole line of a stream to `line`, and the rest when it is called with nothing. */
export const byLines = (line: (line: string) => string): ((bytes?: Buffer) => string) => {
  let rest = ""
  return (bytes) => {
    const lines = (bytes?.toString("latin1") ?? "").split(/(?<=\n)/)
    lines[0] = rest + lines[0]
    rest = bytes === undefined || lines[lines.length - 1]?.endsWith("\n") ? "" : (lines.pop() ?? "")
    const shown = lines
      .filter(Boolean)
      .map((each) => line(each))
      .join("")
    if (rest.length < MOST_LINE_BYTES) return shown
    const long = rest
    rest = ""
    return shown + long
  }
}

const makePipes = (paths: ReadonlyArray<string>): void => {
  execFileSync("mkfifo", paths, { env: SYSTEM_ENV, stdio: "ignore" })
}

export const runFiltered = async (
  [program = "", ...args]: ReadonlyArray<string>,
  env: Variables,
  filter: LineFilter,
): Promise<Exit> => {
  let hasFailed = false
  const linesOf = (stream: StreamName) =>
    byLines((line) => {
      try {
        return filter.line(line, stream)
      } catch {
        hasFailed = true
        return line
      }
    })
  const streams = { stdout: linesOf("stdout"), stderr: linesOf("stderr") }
  const names = streamsToRelay()
  const pipeOf = (name: StreamName): string => `${FOLDER}/wrapped/${name}-${process.pid}`
  makePipes(names.map(pipeOf))
  const relays = names.map(
    (name, at) => new Relay(pipeOf(name), at + 1, (bytes) => Buffer.from(streams[name](bytes), "latin1")),
  )
  for (const name of names) rmSync(pipeOf(name))
  const exit = await exitOf(spawn(program, args, { stdio: [0, relays[0]?.inlet, relays.at(-1)?.inlet], env }))
  await Promise.all(relays.map((relay) => relay.close()))
  await writeAll(1, Buffer.from(streams.stdout() + (filter.end?.() ?? ""), "latin1"))
  await writeAll(2, Buffer.from(streams.stderr(), "latin1"))
  // What was misread must not break the run, nor count as its end.
  return hasFailed ? leave(exit) : exit
}

/** Makes a named pipe, and gives the text of each line that is written to it, until it is closed. */
export const listenAt = (pipe: string, hear: (line: string) => void): Pick<Relay, "close"> => {
  const read = byLines((line) => {
    hear(textOf(line.slice(0, -1)))
    return ""
  })
  makePipes([pipe])
  return new Relay(pipe, 1, (bytes) => Buffer.from(read(bytes)))
}

/** What a program prints, if it succeeds. */
export const answerOf = ([program = "", ...args]: ReadonlyArray<string>, env: Variables): string | undefined => {
  const { status, stdout } = spawnSync(program, args, { env, stdio: ["ignore", "pipe", "ignore"], maxBuffer: 2 ** 30 })
  return status === 0 ? stdout.toString() : undefined
}

/** Tools tell a crash from a failure by its signal, so this process dies of the same one. */
export const leave = (exit: Exit): never => {
  if (exit.signal !== null) {
    // Listening once takes away whatever the runtime does about it by itself.
    if (exit.signal !== "SIGKILL") process.on(exit.signal, () => {})
    process.removeAllListeners(exit.signal)
    process.kill(process.pid, exit.signal)
  }
  return leaveAs(exit)
}

export const endOf = ({ code, signal }: Exit): string =>
  signal === null ? `exited with ${code}` : `was ended by ${signal}`
