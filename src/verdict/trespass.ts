// A run beside dest that reaches into dest runs the code that is there, whatever its own tree holds.
import { posix } from "node:path"
import { mentionsOf } from "../domain/mentions.ts"
import type { Doubt } from "../domain/verdict.ts"

const RELATIVE_PATH = /(?<![\w./])\.\.\/[^\s'";&|():]+/g
/** As pytest, go and tsc name a place. A relative path elsewhere in a line may be an import, which counts from its file. */
const RELATIVE_PLACE = /^\.\.\/[^\s:(]+(?=[:(]\d)/gm
/** Two trees may use one install. */
const INSTALLED = /^\S*\/(?:node_modules|site-packages)\//
const MOST_LINE_BYTES = 2000

/** Looks for paths into dest, in what a run is made of and in what it prints. */
export class Trespass {
  private hasPrinted = false
  /** The start of a line whose end is still to come. */
  private rest: Buffer = Buffer.alloc(0)

  /** Both folders are absolute. */
  constructor(
    private readonly dest: string,
    private readonly cwd: string,
  ) {}

  read(chunk: Buffer): void {
    const bytes = this.rest.length === 0 ? chunk : Buffer.concat([this.rest, chunk])
    const end = bytes.lastIndexOf("\n") + 1
    this.rest = bytes.subarray(Math.max(end, bytes.length - MOST_LINE_BYTES))
    if (!this.hasPrinted && bytes.includes(`/${posix.basename(this.dest)}/`))
      this.hasPrinted = this.leadsToDest(bytes.toString("utf8", 0, end), RELATIVE_PLACE)
  }

  /** `typed` counts from the run's folder. A relative path in a script may count from any, so only whole ones are read. */
  doubt([typed = "", ...scripts]: ReadonlyArray<string>): Doubt | undefined {
    const isNamed = this.leadsToDest(typed, RELATIVE_PATH) || scripts.some((line) => this.leadsToDest(line))
    const message = isNamed
      ? `The command names ${this.dest}, so it may have used the code that is there. Use paths that count from the working folder.`
      : `It printed a path in ${this.dest}, so it may have used the code that is there. Look for an editable install, a link or a setting that leads there.`
    return isNamed || this.hasPrinted ? { code: "foreign-code", message } : undefined
  }

  private leadsToDest(text: string, relative?: RegExp): boolean {
    const resolved = ((relative && text.match(relative)) ?? []).map((path) => posix.resolve(this.cwd, path))
    const afterEachMention = [text, ...resolved].flatMap((one) => one.split(mentionsOf(this.dest)).slice(1))
    return afterEachMention.some((rest) => !INSTALLED.test(rest))
  }
}
