import type { Progress, StreamName } from "../../domain/events.ts"
import type { CallOptions } from "../operations/call.ts"
import { printable, type Style, styleOf } from "./style.ts"

const PROGRESS_MS = 100
const BAR_CELLS = 24
const ERASE_LINE = "\r\x1b[K"

/** Lines to print, which depend on the colours and width of the stream that they go to. */
export type Printout = (style: Style) => ReadonlyArray<string>

const isTerminal = (name: StreamName): boolean => process[name].isTTY === true && process.env.TERM !== "dumb"

/** Everything that a command prints goes through here, so that the progress bar never runs into other output. */
export class Output {
  /** The box that the command works on, once that is known. Summaries and errors name it first. */
  box: string | undefined
  /** The terminal is lent to a command, and does not return to the margin by itself. */
  isRaw = false
  private isBarShown = false
  private isMidLine = false
  private readonly lastWrite: Partial<Record<StreamName, Promise<void>>> = {}

  constructor(readonly isJson: boolean) {}

  /** The options for an operation whose progress shows as a bar. */
  get call(): CallOptions {
    if (!isTerminal("stderr")) return { voice: "cli" }
    const progressMs = process.env.BOXSYNC_PROGRESS_MS ? undefined : PROGRESS_MS
    return { voice: "cli", progressMs, onProgress: (progress) => this.showBar(progress) }
  }

  /** A command's answer: `value` with `--json`, else `text`. */
  result(value: object, text: Printout, name: StreamName = "stdout"): void {
    if (this.isJson) this.write("stdout", `${JSON.stringify(value)}\n`)
    else this.print(name, text)
  }

  /** Prints to stderr, and nothing with `--json`. */
  remark(text: Printout): void {
    if (!this.isJson) this.print("stderr", text)
  }

  print(name: StreamName, text: Printout): void {
    const lines = text(styleOf(isTerminal(name) && !process.env.NO_COLOR, process[name].columns || undefined))
    if (lines.length === 0) return
    const printed = `${this.isMidLine ? "\n" : ""}${lines.join("\n")}\n`
    this.write(name, this.isRaw ? printed.replaceAll("\n", "\r\n") : printed)
    this.isMidLine = false
  }

  /** Passes on the output of a command on the box. Resolves once it is written. */
  relay(name: StreamName, bytes: Buffer): Promise<void> {
    if (bytes.length > 0) this.isMidLine = bytes.at(-1) !== 0x0a
    return this.write(name, bytes)
  }

  /** Ends the line on which the terminal has echoed `^C`. */
  endCtrlCLine(): void {
    if (!isTerminal("stderr")) return
    this.write("stderr", "\n")
    this.isMidLine = false
  }

  /** Resolves when the process may exit without cutting its output short. */
  async finish(): Promise<void> {
    this.hideBar()
    await Promise.all(Object.values(this.lastWrite))
  }

  private write(name: StreamName, data: string | Buffer): Promise<void> {
    this.hideBar()
    this.lastWrite[name] = new Promise((resolve) => process[name].write(data, () => resolve()))
    return this.lastWrite[name]
  }

  private showBar({ phase, message, doneMB, totalMB }: Progress): void {
    // The bar would overwrite the output of a running command.
    if (phase === "running" || this.isMidLine || this.isRaw) return
    const share = doneMB === undefined || !totalMB ? undefined : Math.min(1, doneMB / totalMB)
    const bar = share === undefined ? "" : `${"█".repeat(Math.round(BAR_CELLS * share)).padEnd(BAR_CELLS, "░")} `
    // A line that wraps could not be erased.
    process.stderr.write(ERASE_LINE + (bar + printable(message)).slice(0, (process.stderr.columns || 80) - 1))
    this.isBarShown = true
  }

  private hideBar(): void {
    if (this.isBarShown) process.stderr.write(ERASE_LINE)
    this.isBarShown = false
  }
}
