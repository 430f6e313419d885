import { spawn } from "node:child_process"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import type { Socket } from "node:net"
import type { Writable } from "node:stream"
import { setTimeout as sleep } from "node:timers/promises"
import type { StreamName } from "../../domain/events.ts"
import type { TerminalSize } from "../../domain/terminal.ts"
import { quietly, randomId } from "../../fs/disk.ts"
import { allProcesses, type ProcessInfo, processInfo, signal } from "../../fs/processes.ts"
import { GRACE_SEC } from "../../wire/exec-messages.ts"
import { readMarked } from "./marked-output.ts"

/** How long output is awaited from processes that outlive the command's shell. */
const HELPERS_MS = 1000
/** How long the wrapper gets to collect its children and leave. */
const LEAVING_MS = 500

// Has the shell $4 run the line $1 with the PATH $2, then writes the mark $3 and the exit code to both outputs.
// - Node's own pipes are sockets, on which `> /dev/stderr` and `< /dev/stdin` fail. So `cat` lies between.
// - A server that is left behind keeps those pipes open, so the mark says where the shell ended. When the agent has
//   stopped listening, the second `cat` swallows the server's logs, and it gets no SIGPIPE.
// - The watchdog ends the group if descriptor 3 closes without a line, which is how it learns that the agent died.
// - Only the command heeds TERM, so that its last words still get through.
const wrapper = (hasInput: boolean): string => String.raw`
trap '' HUP INT TERM
relay() { cat || exec cat >/dev/null; }
{ exec >/dev/null 2>&1; read -r _ <&3 || { kill -s TERM 0; sleep ${GRACE_SEC}; kill -s KILL 0; }; } &
exec 3>&- 4>&2 2>/dev/null
${hasInput ? "cat 4>&- |" : ""} { {
  (trap - HUP INT TERM; PATH=$2; export PATH; exec "$4" -c "$1" "${"$"}{4##*/}" 2>&6 4>&- 5>&- 6>&-)
  code=$?
  printf '\377%s%03d' "$3" $code
  printf '\377%s%03d' "$3" $code >&6
} 6>&1 >&5 | relay >&4 5>&-; } 5>&1 | relay
exec >&- 4>&-
wait`

export interface Launch {
  readonly cmd: string
  /** The absolute path of the shell that runs `cmd`, and of the folder that it runs in. */
  readonly shell: string
  readonly folder: string
  /** Its PATH must find `cat`, whereas `path` is the command's own. */
  readonly env: NodeJS.ProcessEnv
  readonly path: string
  readonly hasInput: boolean
}

/** A command that is running on the box. */
export interface Shell {
  readonly stdin: Writable | undefined
  /** Only for a command in a terminal. */
  readonly resize?: ((size: TerminalSize) => void) | undefined
  /** Known once the shell has ended and its own output has been taken. There is none if all was killed. */
  readonly exitCode: Promise<number | undefined>
  /** After the shell's end: waits a moment for processes that still hold its outputs. */
  readonly awaitHelpers: () => Promise<void>
  /** Ends every process of the command. */
  readonly stop: () => Promise<void>
  /** Lets go of the command, and leaves alone what it started in the background. */
  readonly release: () => Promise<void>
  /** After `release`: whether anything that it started is still there. */
  readonly hasProcesses: () => boolean
  /** From now on, output is dropped. */
  readonly stopListening: () => void
}

/** Whether `work` was done in time. */
const within = (ms: number, work: Promise<unknown>): Promise<boolean> =>
  new Promise((resolve) => {
    const timer = setTimeout(resolve, ms, false)
    work.then(() => {
      clearTimeout(timer)
      resolve(true)
    })
  })

/** The processes of a session and their descendants, where `/proc` shows them. */
const familyOf = (leader: number): Array<ProcessInfo> => {
  const processes = allProcesses()
  const family = new Set(processes.filter(({ session }) => session === leader))
  for (const { pid } of family) for (const other of processes) if (other.parent === pid) family.add(other)
  return [...family]
}

/** The groups that these processes are in by now. */
const laterGroupsOf = (processes: ReadonlyArray<ProcessInfo>): Array<number> =>
  processes.flatMap(({ pid, startedAt }) => {
    const now = processInfo(pid)
    return now?.startedAt === startedAt ? now.group : []
  })

const argvOf = (pid: number): string => quietly(() => readFileSync(`/proc/${pid}/cmdline`, "latin1")) ?? ""

/** The wrapper's shells have the mark among their arguments, and their only other children are `cat`. */
const isWrapper = ({ pid, parent }: ProcessInfo, mark: string): boolean =>
  argvOf(pid).includes(mark) || (argvOf(pid) === "cat\0" && argvOf(parent).includes(mark))

/** Output waits for as long as `take` does. */
export const startShell = async (
  { cmd, shell, folder, env, path, hasInput }: Launch,
  take: (stream: StreamName, bytes: Buffer) => unknown,
): Promise<Shell> => {
  const mark = randomId()
  const child = spawn("/bin/sh", ["-c", wrapper(hasInput), "boxsync-exec", cmd, path, mark, shell], {
    cwd: folder,
    env,
    detached: true,
    stdio: [hasInput ? "pipe" : "ignore", "pipe", "pipe", "pipe"],
  })
  await once(child, "spawn")
  const leader = child.pid as number
  const [stdout, stderr, watchdog] = child.stdio.slice(1) as [Socket, Socket, Socket]
  const stdin = child.stdin?.on("error", () => {})
  watchdog.on("error", () => {}).resume()
  const outputs = [
    readMarked(stdout, mark, (bytes) => take("stdout", bytes)),
    readMarked(stderr, mark, (bytes) => take("stderr", bytes)),
  ]
  let isClosed = false
  let hasLeft = false
  const closed = Promise.all(outputs.map((output) => output.closed)).then(() => (isClosed = true))
  const left = new Promise((resolve) => child.once("exit", resolve)).then(() => (hasLeft = true))
  const exitCode = Promise.all(outputs.map((output) => output.exitCode)).then(([code]) => {
    stdin?.destroy()
    return code
  })

  const dismissWatchdog = (): void => void (watchdog.writableEnded || watchdog.end("\n"))

  // The wrapper is awaited so that each of its processes is collected by its parent. In a container whose first
  // process collects no orphans, they would otherwise stay as zombies.
  const release = async (): Promise<void> => {
    dismissWatchdog()
    if (isClosed) await within(LEAVING_MS, left)
  }

  /** A group's id is not reused while it has members. So a new process with that id means that they are all gone. */
  const isOwnGroup = (): boolean => !hasLeft || !signal(leader, 0)
  const members = (): Array<ProcessInfo> => (isOwnGroup() ? familyOf(leader) : [])
  const groupsOf = (family: ReadonlyArray<ProcessInfo>): Array<number> =>
    isOwnGroup() ? [leader, ...family.map(({ group }) => group)] : []
  const hasProcesses = (): boolean =>
    !isClosed || (isOwnGroup() && signal(-leader, 0) && (process.platform !== "linux" || familyOf(leader).length > 0))

  const stop = async (): Promise<void> => {
    const first = members()
    const asked = groupsOf(first)
    const deadline = performance.now() + GRACE_SEC * 1000
    for (const group of new Set(asked)) signal(-group, "SIGTERM")
    // The outputs close when the last process that holds them has left.
    if (!(await within(GRACE_SEC * 1000, closed))) {
      for (const member of familyOf(leader)) if (!isWrapper(member, mark)) signal(member.pid, "SIGKILL")
      await within(LEAVING_MS, closed)
    }
    if (isClosed) await release()
    // One that writes to a file of its own gets its time too.
    while (hasProcesses() && performance.now() < deadline) await sleep(20)
    // One that has left the session since, and lost its parent, is no longer found as a member.
    for (const group of new Set([...asked, ...laterGroupsOf(first), ...groupsOf(members())])) signal(-group, "SIGKILL")
  }

  const stopListening = (): void => {
    stdout.destroy()
    stderr.destroy()
  }
  const awaitHelpers = async (): Promise<void> => {
    // Told now, the watchdog leaves while the outputs close.
    dismissWatchdog()
    await within(HELPERS_MS, closed)
  }
  return { stdin, exitCode, awaitHelpers, stop, release, hasProcesses, stopListening }
}
