import type { Progress, StreamName } from "../../domain/events.ts"
import { printable } from "../../domain/text.ts"
import type { WarmSource } from "../layer.ts"
import type { CallOptions } from "../operations/call.ts"
import { type Invocation, ownWords } from "./invocation.ts"
import { LabelledLines } from "./labelled.ts"
import { type Style, styleOf } from "./style.ts"

const PROGRESS_MS = 100
const BAR_CELLS = 24
const ERASE_LINE = "\r\x1b[K"

/** Lines to print, which depend on the colours and width of the stream that they go to. */
export type Printout = (style: Style) => ReadonlyArray<string>

/** Everything that a command prints goes through here, so that the progress bar never runs into other output. */
export class Output {
  /** The box that the command works on, once that is known. Summaries and errors name it first. */
  box: string | undefined
  /** The terminal is lent to a command, and does not return to the margin by itself. */
  isRaw = false
  /** What is meant for stderr goes to stdout too. */
  isAllOnStdout = false
  readonly isJson: boolean
  private isBarShown = false
  private isMidLine = false
  private readonly labelled = new Map<string, LabelledLines>()
  private readonly lastWrite: Partial<Record<StreamName, Promise<void>>> = {}

  constructor(
    readonly invocation: Invocation,
    /** Only in a resident process. */
    readonly warm?: WarmSource,
  ) {
    this.isJson = ownWords(invocation.args).includes("--json")
  }

  /** The options for an operation whose progress shows as a bar. */
  get call(): CallOptions {
    if (!this.isTerminal("stderr")) return { voice: "cli" }
    const progressMs = this.invocation.env.BOXSYNC_PROGRESS_MS ? undefined : PROGRESS_MS
    return { voice: "cli", progressMs, onProgress: (progress) => this.showBar(progress) }
  }

  /** A command's answer: `value` with `--json`, else `text`. */
  result(value: object, text: Printout, name: StreamName = "stdout"): void {
    this.endLines()
    if (this.isJson) this.write("stdout", `${JSON.stringify(value)}\n`)
    else this.print(name, text)
  }

  /** Prints to stderr, and nothing with `--json`. */
  remark(text: Printout): void {
    if (!this.isJson) this.print("stderr", text)
  }

  print(name: StreamName, text: Printout): void {
    const { env, [name]: screen } = this.invocation
    const lines = text(styleOf(this.isTerminal(name) && !env.NO_COLOR, screen.columns || undefined))
    if (lines.length === 0) return
    const printed = `${this.isMidLine ? "\n" : ""}${lines.join("\n")}\n`
    this.write(name, this.isRaw ? printed.replaceAll("\n", "\r\n") : printed)
    this.isMidLine = false
  }

  /** Passes on the output of a command on the box. Resolves once it is written. */
  relay(name: StreamName, given: Buffer, boxOfGroup?: string): Promise<void> {
    const bytes = boxOfGroup === undefined ? given : this.linesOf(name, boxOfGroup).add(given)
    if (bytes.length > 0) this.isMidLine = bytes.at(-1) !== 0x0a
    return this.write(name, bytes)
  }

  /** Ends the line on which the terminal has echoed `^C`. */
  endCtrlCLine(): void {
    if (!this.isTerminal("stderr")) return
    this.write("stderr", "\n")
    this.isMidLine = false
  }

  /** Resolves when the process may exit without cutting its output short. */
  async finish(): Promise<void> {
    this.endLines()
    this.hideBar()
    await Promise.all(Object.values(this.lastWrite))
  }

  private linesOf(name: StreamName, box: string): LabelledLines {
    const lines = this.labelled.get(`${name} ${box}`) ?? new LabelledLines(name, box)
    this.labelled.set(`${name} ${box}`, lines)
    return lines
  }

  private endLines(): void {
    for (const lines of this.labelled.values()) void this.write(lines.stream, lines.end())
    this.labelled.clear()
  }

  private isTerminal(name: StreamName): boolean {
    return this.invocation[name].isTTY === true && this.invocation.env.TERM !== "dumb"
  }

  private write(meant: StreamName, data: string | Buffer): Promise<void> {
    const name = this.isAllOnStdout ? "stdout" : meant
    this.hideBar()
    this.lastWrite[name] = new Promise((resolve) => this.invocation[name].write(data, () => resolve()))
    return this.lastWrite[name]
  }

  private showBar({ phase, message, doneMB, totalMB }: Progress): void {
    // The bar would overwrite the output of a running command.
    if (phase === "running" || this.isMidLine || this.isRaw) return
    const share = doneMB === undefined || !totalMB ? undefined : Math.min(1, doneMB / totalMB)
    const bar = share === undefined ? "" : `${"█".repeat(Math.round(BAR_CELLS * share)).padEnd(BAR_CELLS, "░")} `
    const { stderr } = this.invocation
    // A line that wraps could not be erased.
    stderr.write(ERASE_LINE + (bar + printable(message)).slice(0, (stderr.columns || 80) - 1))
    this.isBarShown = true
  }

  private hideBar(): void {
    if (this.isBarShown) this.invocation.stderr.write(ERASE_LINE)
    this.isBarShown = false
  }
}
