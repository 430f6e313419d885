import { Explanation } from "../lines/tally.ts"

const FIELD = /^( *)(\w+):(?: '?(.*?)'?)?$/
const PLACE = /([^\s(']+):(\d+):\d+\)?$/
const KEPT_FIELDS: ReadonlySet<string> = new Set(["failureType", "exitCode", "operator"])

/** A `not ok` line, while the block of fields below it is being read. */
export class FailedPoint {
  readonly fields = new Map<string, string>()
  readonly explanation = new Explanation()
  private field: string | undefined
  /** How far its fields are indented. */
  private margin: number | undefined

  constructor(private readonly indent: number) {}

  get hasFields(): boolean {
    return this.margin !== undefined
  }

  /** Before the block's first field, a deeper line can also be the next test's. */
  holds(line: string): boolean {
    const depth = line.search(/\S/)
    if (this.margin === undefined) return depth >= this.indent + 2 && !/^ *(?:# Subtest:|ok|not ok) /.test(line)
    return depth > this.margin || (depth === this.margin && line.slice(depth) !== "...")
  }

  read(text: string): void {
    const [, indent = "", named, value = ""] = FIELD.exec(text) ?? []
    if (named !== undefined) this.margin ??= indent.length
    const isStart = named !== undefined && indent.length === this.margin
    if (isStart) this.field = named
    if (isStart && KEPT_FIELDS.has(named)) this.fields.set(named, value)
    const { field, explanation } = this
    if (field === "error" || field === "message") explanation.say(isStart ? value.replace(/^\|-$/, "") : text)
    else if (field === "expected" || field === "actual") explanation.say(text.replace(/: \|-$/, ":"))
    else if (field === "location" || field === "at") {
      const [, file, line] = PLACE.exec(value) ?? []
      explanation.at(file, line)
    }
    // Mocha's message stands there as it is.
    else if (field === undefined && !/^ *(?:---$|at )/.test(text)) explanation.say(text.replace(/^ *#/, ""))
  }
}
