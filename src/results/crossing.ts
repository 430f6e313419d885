import { posix } from "node:path"
import type { TreeName } from "../domain/events.ts"
import { mentionsOf } from "../domain/mentions.ts"

const RELATIVE_PATH = /(?<![\w./])\.\.\/[^\s'";&|():]+/g
/** As pytest, go and tsc name a place. A relative path elsewhere in a line may be an import, which counts from its file. */
const RELATIVE_PLACE = /^\.\.\/[^\s:(]+(?=[:(]\d)/
const CARGO_BINARY = /\((\/.+\/deps\/[^/]+-[0-9a-f]{16})\)$/
/** Both trees may use one install. */
const INSTALLED = /^\S*\/(?:node_modules|site-packages)\//

/** Absolute folders on the box. */
export interface Places {
  readonly dest: string
  readonly baselineCwd: string
}

/** Looks for signs that the baseline's run used the user's code, which makes a new failure show in both trees. */
export class Crossing {
  /** The first that was found, and its cure. */
  sign: string | undefined
  private readonly mentions: RegExp
  private cargoBinary: string | undefined

  /** `settings` are the command and the values of its variables. */
  constructor(
    private readonly places: Places,
    settings: ReadonlyArray<string>,
  ) {
    this.mentions = mentionsOf(places.dest)
    if (settings.some((text) => this.leadsToDest(text, RELATIVE_PATH)))
      this.sign = `the command or its variables name ${places.dest}. Use paths that count from the working folder.`
  }

  read(tree: TreeName, line: string): void {
    if (this.sign !== undefined) return
    const binary = line.includes("Running") ? CARGO_BINARY.exec(line)?.[1] : undefined
    if (tree === "mine") this.cargoBinary ??= binary
    else if (binary !== undefined && binary === this.cargoBinary)
      this.sign =
        "the trees share cargo's target folder, where either takes the other's build for its own. Put $BOXSYNC_TREE in CARGO_TARGET_DIR."
    else if (this.leadsToDest(line, RELATIVE_PLACE))
      this.sign = `it printed a path in ${this.places.dest}. Look for an editable install, a link or a setting that leads there.`
  }

  private leadsToDest(text: string, relative: RegExp): boolean {
    const resolved = (text.match(relative) ?? []).map((path) => posix.resolve(this.places.baselineCwd, path))
    const afterEachMention = [text, ...resolved].flatMap((one) => one.split(this.mentions).slice(1))
    return afterEachMention.some((rest) => !INSTALLED.test(rest))
  }
}
