import { spawn } from "node:child_process"
import { once } from "node:events"
import type { Socket } from "node:net"
import { dirname, isAbsolute } from "node:path"
import { setTimeout } from "node:timers/promises"
import { randomId } from "../../fs/disk.ts"
import { allProcesses, signal } from "../../fs/processes.ts"
import { GRACE_SEC } from "../../wire/exec-messages.ts"
import { fenceGit } from "./git-fence.ts"
import { MarkedOutput } from "./marked-output.ts"

// Runs $1 with the PATH $2, then writes the mark $3 and the exit code to both outputs.
// - Node's own pipes are sockets, on which `> /dev/stderr` fails. So the command writes to real pipes, which `relay` empties.
// - A server that is left behind keeps those pipes open, so the mark says where the command's output ends. When the agent
//   has stopped listening, the second `cat` swallows the server's logs, and it gets no SIGPIPE.
// - The watchdog ends the group if descriptor 3 closes without a line, which is how it learns that the agent died.
// - Only the command heeds TERM, so that its last words still get through.
const WRAPPER = String.raw`
trap '' HUP INT TERM
relay() { cat || exec cat >/dev/null; }
{ exec >/dev/null 2>&1; read -r _ <&3 || { kill -s TERM 0; sleep ${GRACE_SEC}; kill -s KILL 0; }; } &
exec 3>&- 4>&2 2>/dev/null
{ {
  (trap - HUP INT TERM; PATH=$2; export PATH; exec /bin/sh -c "$1" sh 2>&6 4>&- 5>&- 6>&-)
  code=$?
  printf '\377%s%03d' "$3" $code
  printf '\377%s%03d' "$3" $code >&6
} 6>&1 >&5 | relay >&4 5>&-; } 5>&1 | relay
exec >&- 4>&-
wait`

/** A command that is running on the box. */
export interface Shell {
  readonly stdout: MarkedOutput
  readonly stderr: MarkedOutput
  /** Ends every process of the command. */
  readonly stop: () => Promise<void>
  /** Lets go of the command, and leaves alone what it started in the background. */
  readonly release: () => void
}

/** The command's own process group and, where `/proc` shows them, those that its descendants have made. */
const groupsOf = (leader: number): Set<number> => {
  const processes = allProcesses()
  const family = new Set(processes.filter(({ session }) => session === leader))
  for (const { pid } of family) for (const other of processes) if (other.parent === pid) family.add(other)
  return new Set([leader, ...[...family].map(({ group }) => group)])
}

const pathWithNode = (): string => {
  // Where Node was found as a link, as Homebrew's is, the package managers lie beside the link.
  const folder = dirname(isAbsolute(process.argv0) ? process.argv0 : process.execPath)
  const path = process.env.PATH ?? "/usr/local/bin:/usr/bin:/bin"
  return path.split(":").includes(folder) ? path : `${folder}:${path}`
}

export const startShell = async (
  cmd: string,
  root: string,
  cwd: string,
  env: Readonly<Record<string, string>>,
): Promise<Shell> => {
  const { BOXSYNC_TOKEN: _, ...inherited } = process.env
  const [mark, PATH] = [randomId(), pathWithNode()]
  const child = spawn("/bin/sh", ["-c", WRAPPER, "boxsync-exec", cmd, env.PATH ?? PATH, mark], {
    cwd,
    env: { ...fenceGit(root, inherited, env), PATH, PWD: cwd },
    detached: true,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  })
  await once(child, "spawn")
  const leader = child.pid as number
  const [stdout, stderr, watchdog] = child.stdio.slice(1) as [Socket, Socket, Socket]
  const closed = Promise.all([stdout, stderr].map((output) => new Promise((resolve) => output.on("close", resolve))))
  watchdog.on("error", () => {}).resume()

  const stop = async (): Promise<void> => {
    const groups = groupsOf(leader)
    for (const group of groups) signal(-group, "SIGTERM")
    // The outputs close when the last process that holds them has left.
    await Promise.race([closed, setTimeout(GRACE_SEC * 1000)])
    for (const group of new Set([...groups, ...groupsOf(leader)])) signal(-group, "SIGKILL")
  }
  const release = (): void => {
    watchdog.end("\n")
    stdout.destroy()
    stderr.destroy()
  }
  return { stdout: new MarkedOutput(stdout, mark), stderr: new MarkedOutput(stderr, mark), stop, release }
}
