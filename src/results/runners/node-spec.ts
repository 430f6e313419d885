import { explain, type Failure, type Recogniser, recogniser } from "../findings.ts"

const PLACE = /^test at (.+):\d+:\d+$/
const GROUP = /^((?: {2}){0,16})▶ (.+)$/
const FAILED = /^((?: {2}){0,16})✖ (?:(.+) \([\d.]+ms\)( # .*)?|(.+))$/

/** The spec reporter of `node --test`. A tree tells each test's groups, and a final list its file and message. */
export const nodeSpec: Recogniser = recogniser("node --test", (findings) => {
  const groups: Array<string> = []
  /** The tree's failures by their own line, which the list repeats to the last digit of the duration. */
  const paths = new Map<string, string>()
  let file: string | undefined
  let current: Failure | undefined

  const line = (text: string): void => {
    if (/^ℹ pass [1-9]/.test(text)) findings.testsRan = true
    findings.countTests(text)
    const [, groupIndent = "", group] = GROUP.exec(text) ?? []
    if (group !== undefined) groups[groupIndent.length / 2] = group
    const [, indent = "", timed, directive, untimed] = FAILED.exec(text) ?? []
    const name = directive === undefined ? (timed ?? untimed) : undefined
    if (name === undefined) {
      if (/^\S|^ +at /.test(text)) current = undefined
      explain(current, text)
    } else if (file === undefined) {
      current = undefined
      if (findings.hold()) paths.set(text.trim(), [...groups.slice(0, indent.length / 2), name].join(" > "))
    } else if (`/${name}`.endsWith(`/${file}`)) current = findings.broke(file, "failed as a whole")
    else current = findings.failed(file, paths.get(text) ?? name)
    file = PLACE.exec(text)?.[1]
  }
  return { line }
})
