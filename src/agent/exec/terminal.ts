// Node cannot make a pseudo-terminal without a native addon, so the box's `script` does.
import { execFile } from "node:child_process"
import { basename } from "node:path"
import { promisify } from "node:util"
import type { StreamName } from "../../domain/events.ts"
import type { TerminalSize } from "../../domain/terminal.ts"
import { shellLine } from "../../domain/text.ts"
import { signal } from "../../fs/processes.ts"
import { Refusal } from "../context.ts"
import { findProgram } from "./environment.ts"
import { type Launch, type Shell, startShell } from "./shell.ts"

/** What the terminal's first process says on descriptor 7: the id of `script`, and the terminal's device. */
const GREETING = /^boxsync-terminal (\d+) (\/dev\/\S+)\n/

const sizeWords = ({ rows, columns }: TerminalSize): Array<string> => ["rows", `${rows}`, "cols", `${columns}`]

export const checkTerminal = (path: string): void => {
  const missing = ["script", "stty", "tty"].find((name) => !findProgram(name, path, "/"))
  if (missing !== undefined)
    throw new Refusal(
      "tty",
      `The box cannot make a terminal, since it has no program named ${missing}. Install ${missing === "script" ? "util-linux (bsdutils on Debian, util-linux-script on Fedora, util-linux-misc on Alpine)" : "coreutils"} there, or run the command without a terminal.`,
    )
}

/** `script` hands its line to `$SHELL`, so that is `sh` until the command starts. */
const lineFor = ({ cmd, shell, path, env }: Launch, size: TerminalSize): string => {
  const inner = [
    `stty ${sizeWords(size).join(" ")}; stty iutf8 2>/dev/null`,
    'echo "boxsync-terminal $PPID $(tty)" >&7',
    env.SHELL === undefined ? "unset SHELL" : `SHELL=${shellLine([env.SHELL])}`,
    `PATH=${shellLine([path])} exec ${shellLine([shell, "-c", cmd, basename(shell)])} 7>&-`,
  ].join("\n")
  const words =
    process.platform === "linux" ? ["-qefc", inner, "/dev/null"] : ["-q", "/dev/null", "/bin/sh", "-c", inner]
  return `export SHELL=/bin/sh; exec script ${shellLine(words)} 7>&2`
}

/** As `startShell`, with the command in a terminal. All that it prints comes as stdout. */
export const startInTerminal = async (
  launch: Launch,
  firstSize: TerminalSize,
  take: (stream: StreamName, bytes: Buffer) => unknown,
): Promise<Shell> => {
  let terminal: { readonly holder: number; readonly device: string } | undefined
  let wanted = firstSize
  let applied = firstSize
  let resizing = Promise.resolve()
  let isOver = false

  // Dragging a window's corner gives many sizes, and only the last one counts. The kernel signals the command.
  const applySize = async (): Promise<void> => {
    if (terminal === undefined || isOver || applied === wanted) return
    applied = wanted
    const words = [process.platform === "linux" ? "-F" : "-f", terminal.device, ...sizeWords(applied)]
    await promisify(execFile)("stty", words, { env: launch.env }).catch(() => {})
  }
  const resize = (size: TerminalSize): void => {
    wanted = size
    resizing = resizing.then(applySize)
  }

  const outer = { ...launch, cmd: lineFor(launch, firstSize), shell: "/bin/sh", path: launch.env.PATH ?? "" }
  const shell = await startShell({ ...outer, hasInput: true }, (stream, bytes) => {
    const greeting = stream === "stderr" && terminal === undefined && GREETING.exec(bytes.toString("latin1"))
    if (!greeting) return isOver && stream === "stderr" ? undefined : take(stream, bytes)
    terminal = { holder: Number(greeting[1]), device: greeting[2] as string }
    return resize(wanted)
  })
  void shell.exitCode.then(() => (isOver = true))

  const stop = (): Promise<void> => {
    const stopping = shell.stop()
    // An interactive shell ignores TERM. It leaves when its terminal hangs up, which the end of `script` brings about.
    if (terminal !== undefined && !isOver) signal(terminal.holder, "SIGKILL")
    isOver = true
    return stopping
  }
  return { ...shell, resize, stop }
}
