import { posix } from "node:path"
import { mentionsOf } from "../../domain/mentions.ts"
import type { LineWatcher } from "./output.ts"

const RELATIVE_PATH = /(?<![\w./])\.\.\/[^\s'";&|():]+/g
/** As pytest, go and tsc name a place. A relative path elsewhere in a line may be an import, which counts from its file. */
const RELATIVE_PLACE = /^\.\.\/[^\s:(]+(?=[:(]\d)/
const CARGO_BINARY = /Running .*\((\/.+\/deps\/[^/]+-[0-9a-f]{16})\)$/
/** Both trees may use one install. */
const INSTALLED = /^\S*\/(?:node_modules|site-packages)\//

/** Looks in the output for signs that the baseline's run used the user's code, so that a new failure shows in both. */
export class Crossing {
  /** The first that was found, and its cure. */
  sign: string | undefined
  private readonly mentions: RegExp
  private cargoBinary: string | undefined

  /** The two folders are absolute. */
  constructor(
    private readonly dest: string,
    private readonly baselineCwd: string,
    { cmd, env }: { readonly cmd: string; readonly env: ReadonlyArray<readonly [string, string]> },
  ) {
    this.mentions = mentionsOf(dest)
    this.readSettings([cmd, ...env.map(([, value]) => value)])
  }

  /** Takes the baseline's steps. A relative path in a script may count from any folder, so only whole ones are read. */
  readSteps(steps: ReadonlyArray<{ readonly line: string }>): void {
    this.readSettings(steps.flatMap(({ line }) => line.split(" ")).filter((word) => word.includes(this.dest)))
  }

  readonly inMine: LineWatcher = {
    mayMatter: (lines) => this.cargoBinary === undefined && lines.includes("/deps/"),
    line: (line) => {
      this.cargoBinary = CARGO_BINARY.exec(line)?.[1]
    },
  }

  readonly inBaseline: LineWatcher = {
    mayMatter: (lines) => this.sign === undefined && [this.dest, "../", "/deps/"].some((mark) => lines.includes(mark)),
    line: (line) => {
      if (this.cargoBinary !== undefined && CARGO_BINARY.exec(line)?.[1] === this.cargoBinary)
        this.sign =
          "the trees share cargo's target folder, where either takes the other's build for its own. Put $BOXSYNC_TREE in CARGO_TARGET_DIR."
      else if (this.leadsToDest(line, RELATIVE_PLACE))
        this.sign = `it printed a path in ${this.dest}. Look for an editable install, a link or a setting that leads there.`
    },
  }

  private readSettings(settings: ReadonlyArray<string>): void {
    if (settings.some((text) => this.leadsToDest(text, RELATIVE_PATH)))
      this.sign = `the command or its variables name ${this.dest}. Use paths that count from the working folder.`
  }

  private leadsToDest(text: string, relative: RegExp): boolean {
    const resolved = (text.match(relative) ?? []).map((path) => posix.resolve(this.baselineCwd, path))
    const afterEachMention = [text, ...resolved].flatMap((one) => one.split(this.mentions).slice(1))
    return afterEachMention.some((rest) => !INSTALLED.test(rest))
  }
}
