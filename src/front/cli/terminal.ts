// Lends this process's terminal to a command on the box.
import { spawnSync } from "node:child_process"
import * as Effect from "effect/Effect"
import type { Terminal } from "../../domain/terminal.ts"
import type { CallOptions } from "../operations/call.ts"
import type { Output } from "./output.ts"
import { ScreenModes } from "./screen-modes.ts"

const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const

const ownTerminal = (): Terminal => {
  const screen = [process.stdout, process.stderr].find(({ isTTY }) => isTTY)
  return {
    name: process.env.TERM || "xterm",
    size: () => ({ rows: screen?.rows || 24, columns: screen?.columns || 80 }),
    onResize: (listener) => {
      screen?.on("resize", listener)
      return () => screen?.off("resize", listener)
    },
  }
}

/** Has every key go to the command, Ctrl-C too. Gives the function that undoes it. */
const takeKeys = (output: Output): (() => void) => {
  if (!process.stdin.isTTY || output.isJson) return () => {}
  process.stdin.setRawMode(true)
  // Node's raw mode still turns LF into CR LF, which scrambles a program that moves the cursor with LF.
  if (process.stdout.isTTY) spawnSync("stty", ["-opost"], { stdio: ["inherit", "ignore", "ignore"] })
  output.isRaw = true
  return () => {
    output.isRaw = false
    // On a terminal that has hung up this fails, and there is nothing to restore.
    process.stdin.on("error", () => {}).setRawMode(false)
  }
}

/** Makes a call whose command gets a terminal. This one is put back as it was, however the call ends. */
export const inTerminal = <A, E, R>(
  output: Output,
  options: CallOptions,
  call: (options: CallOptions) => Effect.Effect<A, E, R>,
): Effect.Effect<A, E, R> =>
  Effect.suspend(() => {
    const modes = new ScreenModes()
    let giveKeysBack: (() => void) | undefined
    let isOver = false

    const restore = (): void => {
      if (isOver) return
      isOver = true
      for (const name of ENDING_SIGNALS) process.off(name, onSignal)
      if (process.stdout.isTTY && !output.isJson) process.stdout.write(modes.undo())
      giveKeysBack?.()
    }
    // At once, since a second signal would end the process before the call has cleared up.
    const onSignal = (name: NodeJS.Signals): void => {
      restore()
      if (name === "SIGQUIT") process.kill(process.pid, name)
    }
    for (const name of ENDING_SIGNALS) process.prependListener(name, onSignal)

    return call({
      ...options,
      input: process.stdin,
      terminal: ownTerminal(),
      // Until now, Ctrl-C cancels the sync.
      onStart: (start) => {
        options.onStart?.(start)
        if (!isOver) giveKeysBack ??= takeKeys(output)
      },
      onOutput: (chunk) => {
        if (isOver) return
        modes.see(chunk.bytes)
        return options.onOutput?.(chunk)
      },
    }).pipe(Effect.ensuring(Effect.sync(restore)))
  })
