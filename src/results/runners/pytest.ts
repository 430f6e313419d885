import type { TestOutcome } from "../evidence.ts"
import { Explanation, eachStream, type LineReader, type Runner, type Tally } from "../tally.ts"

const SECTION = /^=+ (.+) =+$/
const TITLE = /^_+ (?!_ _ )(?:ERROR (?:collecting|at \w+ of) )?(.+) _+$/
const PLACE = /^(\S+\.py):(\d+):/
/** A subtest's message and values come before the id of its test. */
const ENTRY = /^(?:FAILED|ERROR|SUBFAIL(?:ED)?(?: ?([[(].*?[)\]])(?= \S+::))?) (.+)$/
const TOTALS = /^(?:=+ )?(?:(?:\d+ [a-z ]+, )*\d+ [a-z ]+|no tests ran) in [\d.]+s\b/
const LISTED = /^(\S+\.py::.+?) (PASSED|XPASS|FAILED|ERROR|SKIPPED|XFAIL)\b/
const OUTCOMES: Readonly<Record<string, TestOutcome>> = {
  PASSED: "passed",
  XPASS: "passed",
  FAILED: "failed",
  ERROR: "failed",
}

/** The report on one failure. */
interface Block {
  readonly title: string
  readonly explanation: Explanation
}

/** Blocks have whole messages, and the summary's lines have whole names. Either may have been turned off. */
interface Sections {
  readonly blocks: Array<Block>
  readonly summary: Array<string>
}

/** A parameter, in brackets, may itself hold " - ". */
const splitEntry = (text: string, title = ""): [id: string, message: string] => {
  const parameter = /^[^ []*(\[.*\])$/.exec(title)?.[1]
  const at = parameter === undefined ? -1 : text.indexOf(parameter)
  const from = at !== -1 ? at + (parameter as string).length : /^[^ []*\[/.test(text) ? text.indexOf("] - ") : 0
  const end = from === -1 ? -1 : text.indexOf(" - ", from)
  return end === -1 ? [text, ""] : [text.slice(0, end), text.slice(end + 3)]
}

const report = (tally: Tally, { blocks, summary }: Sections): void => {
  if (summary.length === 0)
    for (const { title, explanation } of blocks) {
      const file = explanation.place?.file ?? ""
      if (title.endsWith(".py")) tally.broke(title, "could not be collected", explanation)
      else tally.named(file, file === "" ? title : `${file}::${title}`, explanation)
    }
  const inOrder = blocks.length === summary.length ? blocks : []
  const withSubtests = new Set<string>()
  summary.forEach((line, at) => {
    const [, subtest, text = ""] = ENTRY.exec(line) ?? []
    const [id, message] = splitEntry(text, inOrder[at]?.title)
    const [file = "", name] = id.split("::", 2)
    const block = inOrder[at]?.explanation
    const explanation = block?.reason ? block : new Explanation().say(message)
    if (subtest !== undefined) withSubtests.add(id)
    if (name === undefined) tally.broke(file, "could not be collected", explanation)
    // A test that fails only through its subtests is no failure of its own.
    else if (subtest === undefined && withSubtests.has(id) && !block?.reason && /^(?:contains \d|$)/.test(message))
      tally.counts.failed--
    else tally.add({ kind: "test", scope: file, title: id, name: subtest ? `${id} ${subtest}` : id }, explanation)
  })
  blocks.length = summary.length = 0
}

const readPytest = (tally: Tally): LineReader => {
  const failures: Sections = { blocks: [], summary: [] }
  const errors: Sections = { blocks: [], summary: [] }
  let section = ""
  let current: Explanation | undefined

  const end = (): void => {
    // With -qq there is neither a header nor totals.
    tally.isRunning ||= failures.summary.length + errors.summary.length > 0
    report(tally, failures)
    report(tally, errors)
    ;[section, current] = ["", undefined]
  }

  const readBlocks = ({ blocks }: Sections, text: string): void => {
    const title = TITLE.exec(text)?.[1]
    const [, file, line] = PLACE.exec(text) ?? []
    if (title !== undefined) {
      current = new Explanation()
      if (tally.hold()) blocks.push({ title, explanation: current })
    } else if (/^-+ Captured /.test(text)) current = undefined
    else if (text.startsWith("E  ")) current?.say(text.slice(1))
    else if (text.startsWith(">  ")) current?.distinguish(text.slice(1))
    else current?.at(file, line)
  }

  const line = (text: string): void => {
    const heading = SECTION.exec(text)?.[1]
    const [, id, outcome = ""] = (section === "test session starts" && LISTED.exec(text)) || []
    if (
      TOTALS.test(text) &&
      (heading !== undefined || section !== "" || /passed|skipped|deselected|no tests/.test(text))
    ) {
      tally.count(text)
      end()
      tally.finish()
    } else if (heading !== undefined) {
      // A test of a pytest plugin prints a whole session inside its report.
      if (heading === "test session starts" && section !== "FAILURES") tally.start()
      ;[section, current] = [heading, undefined]
    } else if (/^!+ (?:stopping after|Interrupted|KeyboardInterrupt|_pytest\.outcomes\.Exit|xdist)/.test(text))
      tally.leftOut({ why: `pytest stopped early (${text.replace(/^!+ | !+$/g, "")})` })
    else if (section === "FAILURES") readBlocks(failures, text)
    else if (section === "ERRORS") readBlocks(errors, text)
    else if (id !== undefined) tally.list(id, OUTCOMES[outcome] ?? "skipped")
    else if (section === "short test summary info" && ENTRY.test(text) && tally.hold())
      (text.startsWith("ERROR") ? errors : failures).summary.push(text)
  }
  return { line, end, isBusy: () => current !== undefined }
}

export const pytest: Runner = {
  name: "pytest",
  command: /^(?:py\.?test|(?:python[\d.]*|coverage run) (?:\S+ )*?-m pytest)\b/,
  cue: {
    starts:
      /[=_!]+ |FAILED |ERROR |SUBFAIL|\d+ (?:x?passed|x?failed|skipped|deselected|error|warning|subtest)|no tests ran/,
    holds: [".py::"],
  },
  read: eachStream(readPytest),
}
