// Rust's test harness: its arguments, the outcomes in its log file, and the reasons in its output.
import { resolve } from "node:path"
import type { StreamName } from "../../domain/events.ts"
import { type Fault, MOST_MESSAGE_LENGTH } from "../events.ts"
import type { Variables } from "../runner.ts"
import type { Exit } from "../shell/real-shell.ts"
import { listenAt, runFiltered, textOf } from "../wrapped/child.ts"
import { faultOf, type Place } from "../wrapped/source.ts"

const TAKES_VALUE = /^(?:--(?:logfile|test-threads|skip|color|format|shuffle-seed)|-Z)$/
const PANIC = /^thread '(.*?)' (?:\(\d+\) )?panicked at (?:(.+):(\d+):\d+:$)?/
const REASON =
  /^(?:thread '.*panicked at |Error: |error(?:\[E\d+\])?: |note: (?:test did not|panic did not)|Test (?:executable|compiled))/
const THREAD_ID = /(?<=^thread '.*') \(\d+\)/gm
const MOST_RETURNED = 100
const DEPRECATION = /warning: `--logfile` is deprecated/g

/** Each flag with its value, and each filter by itself. */
export const groupsOf = (args: ReadonlyArray<string>): Array<ReadonlyArray<string>> =>
  args.flatMap((arg, at) =>
    TAKES_VALUE.test(args[at - 1] ?? "") ? [] : [args.slice(at, at + (TAKES_VALUE.test(arg) ? 2 : 1))],
  )

/** Of what a test printed. `root` is the folder from which its paths count. */
export const faultInOutput = (output: string, root: string): Fault => {
  const lines = output.split("\n")
  const places: Array<Place> = []
  const said = lines
    .slice(
      Math.max(
        0,
        lines.findIndex((line) => REASON.test(line)),
      ),
    )
    .flatMap((line) => {
      const [panic = "", , file, at] = PANIC.exec(line) ?? []
      // Before Rust 1.73 the place follows the message.
      const [place = "", oldFile, oldAt] = /(?:', | as expected at )(\S+\.rs):(\d+):\d+$/.exec(line) ?? []
      if (file ?? oldFile) places.push({ file: resolve(root, file ?? oldFile ?? ""), line: Number(at ?? oldAt) })
      const isTrace =
        /^(?:stack backtrace:|note: (?:run with `RUST_|Some details are)| +\d+: | +at \S+:\d+| +--> |[ \d]+\||$)/.test(
          line,
        )
      return isTrace || file ? [] : [line.slice(panic.length, line.length - place.length)]
    })
  return faultOf(said.join("\n").replace(THREAD_ID, "") || "It failed", places)
}

/** What the harness prints of its failures, and of itself. */
class Printed {
  readonly reasons = new Map<string, string>()
  readonly returned: Array<string> = []
  announced = 0
  unfinished = 0
  lastWords = ""
  private readonly speaking: Record<StreamName, string | undefined> = { stdout: undefined, stderr: undefined }
  private isInSection = false

  read(line: string, stream: StreamName): void {
    const section = /^---- (.+) stdout ----$/.exec(line)?.[1]
    const count = /^running (\d+) tests?$/.exec(line)?.[1]
    const isEnd = /^(?:failures:|successes:)$/.test(line)
    if (section !== undefined || isEnd) {
      this.speaking[stream] = section
      this.isInSection = !isEnd
      return
    }
    if (!this.isInSection) {
      // With --nocapture, nothing tells which test has returned this error.
      const returned = /(?:^|\.\.\. )(Error: .*)/.exec(line)?.[1]
      if (returned !== undefined && this.returned.length < MOST_RETURNED) this.returned.push(returned)
      this.announced += this.unfinished === 0 ? Number(count ?? 0) : 0
      if (count !== undefined) this.unfinished = 1
      if (line.startsWith("test result: ")) this.unfinished = 0
      if (/^(?:fatal runtime error|thread '.*(?:overflowed|aborting)|error)/.test(line))
        this.lastWords = line.replace(THREAD_ID, "")
      // With --nocapture a panic is printed at once, by a thread that has the test's name.
      this.speaking[stream] = PANIC.exec(line)?.[1] ?? (/^(?:test |$)/.test(line) ? undefined : this.speaking[stream])
    }
    const name = this.speaking[stream]
    const reason = name === undefined ? undefined : this.reasons.get(name)
    if (name !== undefined && (reason === undefined ? REASON.test(line) : reason.length < MOST_MESSAGE_LENGTH))
      this.reasons.set(name, `${reason ?? ""}${line}\n`)
  }
}

export interface Listener {
  /** Whether a test of that name is still to end. */
  readonly awaits: (name: string) => boolean
  readonly ended: (name: string, outcome: "passed" | "failed" | "skipped") => void
}

export interface HarnessEnd {
  readonly exit: Exit
  /** What a failed test printed, from where its reason starts. */
  readonly reasonOf: (name: string) => string
  /** Whether it gave its totals, with every test that it announced in the log. */
  readonly isWhole: boolean
  readonly lastWords: string
}

/** `words` must name `log` as the log file. */
export const runHarness = async (
  words: ReadonlyArray<string>,
  env: Variables,
  log: string,
  listener: Listener,
): Promise<HarnessEnd> => {
  const printed = new Printed()
  let logged = 0
  let pending: string | undefined
  const pipe = listenAt(log, (line) => {
    // A reason comes before the name, and may have several lines.
    const [, word = pending, whole] =
      (pending === undefined && /^(ok|failed|ignored)(?: (?!\(time)(.*))?/.exec(line)) || []
    const name = whole ?? line.slice(line.lastIndexOf(" ") + 1)
    pending = whole === undefined && !listener.awaits(name) ? word : undefined
    if (word === undefined || pending !== undefined) return
    logged++
    listener.ended(name, word === "ok" ? "passed" : word === "failed" ? "failed" : "skipped")
  })
  const exit = await runFiltered(words, env, {
    line: (line, stream) => {
      const shown = line.replace(DEPRECATION, "")
      printed.read(textOf(shown).trimEnd(), stream)
      return shown
    },
  })
  await pipe.close()
  const { reasons, returned, unfinished, announced, lastWords } = printed
  const reasonOf = (name: string): string => reasons.get(name) ?? returned.sort().join("\n")
  return { exit, reasonOf, lastWords, isWhole: unfinished === 0 && announced === logged }
}
