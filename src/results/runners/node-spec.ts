import { Explanation, eachStream, type LineReader, type Runner, type Tally } from "../tally.ts"
import { isFileEntry, listEntry, NODE_NARROWS, NODE_TEST, readFrame } from "./node-test.ts"

const PLACE = /^test at (.+):(\d+):\d+$/
const ENTRY = /^((?: {2}){0,16})([▶✔✖﹣⚠]) (?:(.+) \([\d.]+ms\)( # .*)?|(.+))$/
const TOTAL = /^ℹ (pass|fail|cancelled|skipped|todo|duration_ms) ([\d.]+)$/

/** A tree tells each test's groups and outcome, and after the totals a list tells each failure's file and message. */
const readSpec = (tally: Tally): LineReader => {
  const groups: Array<string> = []
  /** The titles of the tree's failures by their own line, which the list repeats to the last digit of the duration. */
  const titles = new Map<string, Array<string>>()
  let place: { readonly file: string; readonly line: number } | undefined
  let current: (NonNullable<typeof place> & { readonly explanation: Explanation; isInStack: boolean }) | undefined
  // The error of a file that crashed comes before the file's own line.
  let crash = new Explanation()
  const crashes = new Map<string, Explanation>()
  let isListDue = false

  const readTree = (text: string, depth: number, name: string, mark: string, hasDirective: boolean): void => {
    const title = [...groups.slice(0, depth), name].join(" > ")
    const isGroupEnd = groups.splice(depth)[0] === name
    if (mark === "▶" && !text.endsWith("ms)")) groups[depth] = name
    else if (!isGroupEnd)
      listEntry(tally, title, hasDirective || mark === "﹣" ? "skipped" : mark === "✖" ? "failed" : "passed")
    if (mark === "✖" && tally.hold()) {
      titles.set(text.trim(), [...(titles.get(text.trim()) ?? []), title])
      if (isFileEntry(title)) crashes.set(name, crash)
    }
    crash = new Explanation()
  }

  const readListed = (text: string, name: string, { file, line }: NonNullable<typeof place>): void => {
    const isWhole = `/${name}`.endsWith(`/${file}`)
    const failure = isWhole
      ? tally.broke(file, "failed as a whole", crashes.get(name))
      : tally.failed(file, titles.get(text)?.shift() ?? name)
    failure.round = Math.max(0, tally.rounds - 1)
    current = { file, line, explanation: failure.explanation, isInStack: false }
    isListDue = false
  }

  const end = (): void => {
    if (isListDue) tally.leftOut({ why: "node --test did not list its failures" })
    isListDue = false
  }

  const readTotal = (what: string, count: number): void => {
    tally.hidesExits = true
    if (what === "pass") end()
    if (what === "duration_ms") tally.finish()
    else if (what === "pass") tally.counts.passed += count
    else if (what === "skipped" || what === "todo") tally.counts.skipped += count
    else isListDue ||= count > 0
  }

  const line = (text: string): void => {
    const [, indent = "", mark, timed, directive, untimed] = ENTRY.exec(text) ?? []
    const [, what, count] = TOTAL.exec(text) ?? []
    const name = timed ?? untimed ?? ""
    if (current !== undefined && text.startsWith(" ")) {
      current.isInStack ||= /^ +at /.test(text)
      if (current.isInStack) readFrame(current.explanation, current.file, current.line, text)
      else current.explanation.say(text)
      return
    }
    current?.explanation.at(current.file, String(current.line))
    current = undefined
    if (what !== undefined) readTotal(what, Number(count))
    else if (/^\w*Error\b/.test(text)) crash.say(text)
    else if (mark !== undefined && place === undefined) {
      if (name !== "failing tests:") readTree(text, indent.length / 2, name, mark, directive !== undefined)
    } else if (mark === "✖" && place !== undefined && directive === undefined) readListed(text, name, place)
    const [, file, at] = PLACE.exec(text) ?? []
    place = file === undefined ? undefined : { file, line: Number(at) }
  }
  return { line, end, isBusy: () => (current ?? place) !== undefined }
}

/** The spec reporter of `node --test`. */
export const nodeSpec: Runner = {
  name: "node --test",
  command: NODE_TEST,
  narrows: NODE_NARROWS,
  cue: { starts: / {0,32}[▶✔✖﹣⚠] |ℹ |test at |(?:[A-Z]\w{0,30})?Error\b/ },
  read: eachStream(readSpec),
}
