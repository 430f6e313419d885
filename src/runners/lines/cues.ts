/** Tells the few lines that matter from the rest, cheaply. */
export interface Cue {
  /** Matches from a line's start. It has no `^`, `$` or flags. */
  readonly starts?: RegExp
  /** Texts that may stand anywhere in a line. */
  readonly holds?: ReadonlyArray<string>
}

const NEVER = "(?!)"

/** Looks for several cues at once. One pattern for both kinds would try every start at every character. */
export class CueSearch {
  private readonly atStart: RegExp
  private readonly afterNewline: RegExp
  private readonly texts: ReadonlyArray<string>

  constructor(cues: ReadonlyArray<Cue>) {
    const starts = cues.flatMap(({ starts }) => starts?.source ?? []).join("|") || NEVER
    this.atStart = new RegExp(`^(?:${starts})`)
    this.afterNewline = new RegExp(`\\n(?:${starts})`)
    this.texts = cues.flatMap(({ holds = [] }) => holds)
  }

  isIn(line: string): boolean {
    if (this.atStart.test(line)) return true
    for (const text of this.texts) if (line.includes(text)) return true
    return false
  }

  /** Each of the lines comes after a newline. */
  isInLines(lines: string): boolean {
    const shown = lines.includes("\r") ? lines.replaceAll("\r", "\n") : lines
    return this.afterNewline.test(shown) || this.texts.some((text) => lines.includes(text))
  }
}
