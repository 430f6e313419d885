import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { expect, onTestFinished } from "vitest"
import { shellLine } from "../../src/domain/text.ts"
import { BOXSYNC, type Place, start } from "./cli.ts"
import { scratch } from "./disk.ts"
import { eventually } from "./processes.ts"

/** Runs the built command in a real pseudo-terminal of 30 by 100, as a user at a keyboard would. */
export const atTerminal = async (args: string[], { cwd, env }: Place) => {
  const notes = scratch()
  const line = `trap : INT QUIT; stty rows 30 cols 100; stty -g > ${notes}/before; tty > ${notes}/device
    sh -c 'echo $$ > ${notes}/pid; exec "$@"' sh ${shellLine([BOXSYNC, ...args])}
    code=$?; stty -g > ${notes}/after; exit $code`
  const place = { cwd, env: { TERM: "xterm", ...env, SHELL: "/bin/sh" } }
  const { child, seen, done } = start(["script", "-qefc", line, "/dev/null"], place)
  onTestFinished(() => void child.kill("SIGKILL"))
  const noted = (name: string) => readFileSync(`${notes}/${name}`, "utf8").trim()
  await eventually(() => expect(noted("pid")).not.toBe(""))
  const stty = (...words: string[]) => execFileSync("stty", ["-F", noted("device"), ...words], { encoding: "utf8" })
  let from = 0
  return {
    pid: Number(noted("pid")),
    type: (keys: string) => child.stdin.write(keys),
    resize: (rows: number, columns: number) => stty("rows", `${rows}`, "cols", `${columns}`),
    /** Waits for this text to follow what was last waited for. */
    shows: async (text: string) => {
      await eventually(() => expect(seen.stdout.slice(from)).toContain(text))
      from = seen.stdout.indexOf(text, from) + text.length
    },
    ended: async () => {
      const { code, stdout } = await done
      return { code, screen: stdout, isRestored: noted("after") === noted("before") }
    },
  }
}
