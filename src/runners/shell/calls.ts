// The real shell calls the observer before and after each part, and waits for the answer. So the observer has all of
// one part's output before the next begins.
import { constants, openSync, writeSync } from "node:fs"
import { PART_VARIABLE } from "../settings.ts"
import { readSome } from "./relay.ts"

const { O_RDONLY, O_WRONLY, O_RDWR } = constants

export interface Call {
  readonly moment: "start" | "end"
  readonly index: number
  readonly exitCode: number
  readonly stopsOnError: boolean
  readonly folder: string
}

/** The shell's own numbers for the two pipes. */
export interface Descriptors {
  readonly calls: number
  readonly answers: number
}

/** Two that the line has no use for. A POSIX shell knows only those of one digit. */
export const freeDescriptorsIn = (line: string): Descriptors | undefined => {
  const [calls, answers] = [9, 8, 7, 6, 5].filter((one) => !new RegExp(`\\b${one}[<>]|[<>]& *${one}`).test(line))
  return calls === undefined || answers === undefined ? undefined : { calls, answers }
}

/** Defines `_boxsync MOMENT INDEX [PART]`, which returns the exit code that it is answered with. */
export const callerFor = ({ calls, answers }: Descriptors): string =>
  `_boxsync() { printf '%s\\0' "$1 $2 $? x$- $PWD" >&${calls}; IFS= read -r _boxsync_code <&${answers} || exit; ` +
  `[ -z "\${3-}" ] || export ${PART_VARIABLE}="$3"; return "$_boxsync_code"; }; `

const callOf = (text: string): Call => {
  const [moment, index, exitCode, flags = "", ...folder] = text.split(" ")
  return {
    moment: moment as Call["moment"],
    index: Number(index),
    exitCode: Number(exitCode),
    stopsOnError: flags.includes("e"),
    folder: folder.join(" "),
  }
}

/** Over named pipes, since Bun's `spawn` makes no working pipe past the third. */
export class Switchboard {
  /** The ends that the shell is given. */
  readonly ends: Descriptors
  private readonly own: Descriptors

  constructor(calls: string, answers: string) {
    this.own = { calls: openSync(calls, O_RDWR), answers: openSync(answers, O_RDWR) }
    this.ends = { calls: openSync(calls, O_WRONLY), answers: openSync(answers, O_RDONLY) }
  }

  /** Until `hangUp`. */
  async serve(answer: (call: Call) => Promise<number>): Promise<void> {
    const buffer = Buffer.allocUnsafe(65_536)
    for (;;) {
      // A call is one write, and there is no other until it is answered.
      const [text = "", ...more] = buffer.toString("utf8", 0, await readSome(this.own.calls, buffer)).split("\0")
      if (text !== "") writeSync(this.own.answers, `${await answer(callOf(text))}\n`)
      if (text === "" || more.length > 1) return
    }
  }

  hangUp(): void {
    writeSync(this.ends.calls, "\0")
  }
}
