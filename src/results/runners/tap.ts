import { explain, type Findings, type Reader, type Recogniser, recogniser } from "../findings.ts"

const POINT = /^( *)(not )?ok \d+(?: -)?(?: (.*?))??(?: # (.*))?$/
const SUBTEST = /^( *)# Subtest: (.*)$/
const FIELD = /^( *)(\w+):(?: '?(.*?)'?)?$/
const MOST_DEPTH = 16

/** A `not ok` line, while the block of fields below it is being read. */
interface Point {
  readonly indent: number
  readonly names: ReadonlyArray<string>
  readonly fields: Map<string, string>
  reason: string
  field?: string
  /** How far its fields are indented. */
  margin?: number
}

const KEPT_FIELDS: ReadonlySet<string> = new Set(["location", "failureType", "exitCode", "operator"])
const REASON_FIELDS: ReadonlySet<string | undefined> = new Set(["error", "message", "expected", "actual"])

const plainName = (name: string): string => name.replace(/\\([#\\])/g, "$1")

/** Before the block's first field, a deeper line can also be the next test's. */
const isInBlock = ({ indent, margin }: Point, line: string): boolean => {
  const depth = line.search(/\S/)
  if (margin === undefined) return line === "" || (depth >= indent + 2 && !/^ *(?:#|ok|not ok) /.test(line))
  return line === "" || depth > margin || (depth === margin && line.slice(depth) !== "...")
}

const readTap = (findings: Findings): Reader => {
  const subtests: Array<string> = []
  let point: Point | undefined
  let comment = ""
  // Node prints the error of a file that crashed as comments, before the file's own line.
  let crash = { reason: "" }

  const end = (): void => {
    if (point === undefined) return
    const { names, fields, reason } = point
    point = undefined
    if (fields.get("failureType") === "subtestsFailed") return
    const file = fields.get("location")?.replace(/:\d+:\d+$/, "") ?? ""
    // tape names a test in a comment, and its points only "should be equal".
    const group = fields.has("operator") && !fields.has("failureType") && comment !== "" ? [comment] : []
    if (fields.has("exitCode")) findings.broke(file || names.join(" > "), "failed as a whole", crash.reason)
    else findings.failed(file, [...group, ...names].join(" > "), reason)
    crash = { reason: "" }
  }

  const readField = (open: Point, line: string): void => {
    const [, indent = "", field, value = ""] = FIELD.exec(line) ?? []
    if (field !== undefined) open.margin ??= indent.length
    if (field !== undefined && indent.length === open.margin) {
      open.field = field
      if (KEPT_FIELDS.has(field)) open.fields.set(field, value)
    }
    if (REASON_FIELDS.has(open.field)) explain(open, line.replace(/: \|-$/, ":"))
  }

  const readLine = (text: string): void => {
    end()
    const subtest = SUBTEST.exec(text)
    const result = subtest ? null : POINT.exec(text)
    const [, indent = "", ...parts] = subtest ?? result ?? []
    const depth = Math.min(indent.length >> 2, MOST_DEPTH)
    if (subtest) subtests[depth] = plainName(parts[0] ?? "")
    else if (result) {
      const [not, name = "", directive = ""] = parts
      // Vitest gives a group's verdict first, and its tests after it in braces.
      if (/^time=\S+ \{$/.test(directive)) subtests[depth] = plainName(name)
      else if (not === undefined) findings.testsRan = true
      else if (!/^(?:todo|skip)/i.test(directive)) {
        const names = [...subtests.slice(0, depth).filter(Boolean), plainName(name) || text.trim()]
        point = { indent: indent.length, names, fields: new Map(), reason: "" }
      }
    } else if (text.startsWith("# ")) {
      comment = text.slice(2)
      findings.countTests(text)
      if (/^\w*Error\b/.test(comment)) explain(crash, comment)
    } else if (text.startsWith("Bail out!")) findings.skipped("the tests bailed out")
  }
  return { line: (text) => (point && isInBlock(point, text) ? readField(point, text) : readLine(text)), end }
}

/** TAP, which `node --test` prints to a pipe up to Node 22. */
export const tap: Recogniser = recogniser("TAP", readTap)
