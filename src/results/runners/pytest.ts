import { explain, type Findings, type Reader, type Recogniser, recogniser } from "../findings.ts"
import { normalise } from "../normalise.ts"

const SECTION = /^=+ (.+) =+$/
const TITLE = /^_+ (?!_ _ )(?:ERROR (?:collecting|at \w+ of) )?(.+) _+$/
const PLACE = /^(\S+\.py):\d+:/
const ENTRY = /^(?:FAILED|ERROR|SUBFAIL(?:ED)?(.*?[)\]]|)) (.+)$/
const TOTALS = /^(?:=+ )?(?:\d+ [a-z ]+, )*\d+ [a-z ]+ in [\d.]+s\b/

/** The report on one failure. */
interface Block {
  readonly title: string
  file?: string | undefined
  reason: string
}

/** Blocks have whole messages, and the summary's lines have whole names. Either may have been turned off. */
interface Reports {
  readonly blocks: Array<Block>
  readonly summary: Array<string>
}

/** A parameter, in brackets, may itself hold " - ". */
const splitEntry = (text: string, title = ""): [id: string, message: string] => {
  const parameter = /\[.*\]$/.exec(title)?.[0]
  const at = parameter === undefined ? -1 : text.indexOf(parameter)
  const from = at !== -1 ? at + (parameter as string).length : /^[^ []*\[/.test(text) ? text.indexOf("] - ") : 0
  const end = from === -1 ? -1 : text.indexOf(" - ", from)
  return end === -1 ? [text, ""] : [text.slice(0, end), text.slice(end + 3)]
}

const report = (findings: Findings, { blocks, summary }: Reports): void => {
  if (summary.length === 0)
    for (const { title, file = "", reason } of blocks.splice(0))
      if (title.endsWith(".py")) findings.broke(title, "could not be collected", reason)
      else findings.add(file, file === "" ? title : `${file}::${title}`, reason)
  const inOrder = blocks.length === summary.length ? blocks : []
  summary.splice(0).forEach((line, at) => {
    const [, subtest, text = ""] = ENTRY.exec(line) ?? []
    const [id, message] = splitEntry(text, inOrder[at]?.title)
    const [file = "", name] = id.split("::", 2)
    const reason = inOrder[at]?.reason || normalise(message)
    if (name === undefined) findings.broke(file, "could not be collected", reason)
    else findings.add(file, subtest ? `${id} ${subtest.trim()}` : id, reason)
    findings.testsRan ||= name !== undefined
  })
  blocks.length = 0
}

const readPytest = (findings: Findings): Reader => {
  const [failures, errors]: [Reports, Reports] = [
    { blocks: [], summary: [] },
    { blocks: [], summary: [] },
  ]
  let section = ""
  let current: Block | undefined

  const end = (): void => {
    report(findings, failures)
    report(findings, errors)
    section = ""
  }

  const readBlocks = ({ blocks }: Reports, text: string): void => {
    const title = TITLE.exec(text)?.[1]
    if (title !== undefined) {
      current = { title, reason: "" }
      if (findings.hold()) blocks.push(current)
    } else if (/^-+ Captured /.test(text)) current = undefined
    else if (/^[E>] {2}/.test(text)) explain(current, text.slice(1))
    else if (current !== undefined) current.file ??= PLACE.exec(text)?.[1]
  }

  const line = (text: string): void => {
    const heading = SECTION.exec(text)?.[1]
    if (TOTALS.test(text) && (heading !== undefined || section !== "" || text.includes("passed"))) {
      findings.totals(text)
      end()
    } else if (heading !== undefined) [section, current] = [heading, undefined]
    else if (section !== "" && /^!+ (?:stopping after|Interrupted|KeyboardInterrupt)/.test(text))
      findings.skipped(`pytest stopped early (${text.replace(/^!+ | !+$/g, "")})`)
    else if (section === "FAILURES") readBlocks(failures, text)
    else if (section === "ERRORS") readBlocks(errors, text)
    else if (section === "short test summary info" && ENTRY.test(text)) {
      const { summary } = text.startsWith("ERROR") ? errors : failures
      if (findings.hold()) summary.push(text)
    }
  }
  return { line, end }
}

export const pytest: Recogniser = recogniser("pytest", readPytest)
