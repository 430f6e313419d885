// Reads one JUnit XML file as it comes. There is no standard, so this takes what the common writers agree on.
import { StringDecoder } from "node:string_decoder"
import sax from "sax"
import { messageOf } from "../../domain/text.ts"
import type { TestOutcome } from "../events.ts"
import { withoutColours } from "../lines/splitter.ts"
import { Explanation } from "../lines/tally.ts"

// The parser's own limit of 64 kB would refuse the message of many an assertion.
Object.assign(sax, { MAX_BUFFER_LENGTH: 4_000_000 })

const MOST_DEPTH = 64
const MOST_LINE_LENGTH = 1000

export interface TestCase {
  /** Its class, or else its suites. */
  readonly scope: string
  readonly name: string
  readonly outcome: TestOutcome
  /** It stands for a class or a file that failed before its tests could run. */
  readonly isWhole: boolean
  readonly explanation: Explanation
}

export interface ReportFile {
  readonly path: string
  /** None if there is a fault: half of a report is not believed. */
  readonly cases: ReadonlyArray<TestCase>
  readonly fault: string | undefined
}

type Attributes = Readonly<Record<string, string | undefined>>

/** A stack's frame in Java, JavaScript or .NET, or a bare place as PHP and Ruby print it. */
const FRAME = /^(?:at |❯ |\.\.\. \d+ more$|(?:# )?\S+:\d+(?::in .*)?$)/
const PLACE = /([^\s(]+\.\w+):(?:line )?(\d+)/
const STANDS_FOR_CLASS = /^(?:|initializationError|classMethod|executionError|\[build failed\])$/
const SOURCE_FILE = /^\S+\.(?:[cm]?[jt]sx?|py|rb)$/

/** A `testcase` element, until it closes. */
class OpenCase {
  private outcome: TestOutcome = "passed"
  private isWhole = false
  private readonly explanation = new Explanation()
  private headline = new Set<string>()

  constructor(
    private readonly attributes: Attributes,
    private readonly suites: ReadonlyArray<string>,
    private readonly clean: (line: string) => string,
  ) {
    if (/^(?:notrun|disabled|skipped)$/.test(attributes.status ?? "")) this.outcome = "skipped"
    if (attributes.status === "fail") this.outcome = "failed"
  }

  /** Surefire's `flakyFailure` is a try before one that passed, and so is not among these. */
  open(element: string, { message = "", type }: Attributes): void {
    // CTest fails a test that it could not start, but reports it as skipped.
    const isUnstarted = element === "skipped" && /^(?:Unable to find executable|Required Files Missing)/.test(message)
    if (element === "failure" || element === "error" || isUnstarted) {
      if (this.outcome !== "skipped" || this.attributes.status !== undefined || type !== "testCodeFailure")
        this.outcome = "failed"
      this.isWhole ||= message === "collection failure"
      this.read("failure", message)
      this.headline = new Set(this.linesOf(message))
    } else if (element === "skipped" && (this.outcome === "passed" || type === "todo")) this.outcome = "skipped"
  }

  read(element: string, text: string): void {
    // CTest has only the test's output to tell how it failed.
    const isTelling =
      element === "failure" || element === "error" || (element === "system-out" && this.attributes.status === "fail")
    // Below its stack, an error is only printed again, field by field. Node's text is nothing else.
    let isBelowStack = text.includes("[ERR_TEST_FAILURE]")
    for (const line of isTelling ? this.linesOf(text) : []) {
      const isRepeated = this.headline.has(line) || this.headline.has(line.replace(/^\S+: /, ""))
      if (FRAME.test(line)) this.readFrame(line)
      else if (isBelowStack ? line.startsWith("Caused by") : !isRepeated) this.explanation.say(line)
      isBelowStack ||= line.startsWith("at ")
    }
  }

  close(): TestCase {
    const { classname = "", name = "", file, line } = this.attributes
    const ownClass = this.clean(classname)
    const ownName = this.clean(name)
    // Node calls every class "test", and others repeat the test's name there.
    const hasClass = ownClass !== "" && ownClass !== "test" && ownClass !== ownName
    const isWhole =
      this.outcome === "failed" && (this.isWhole || STANDS_FOR_CLASS.test(ownName) || SOURCE_FILE.test(ownName))
    const scope = hasClass ? ownClass : isWhole && ownName !== "" ? ownName : this.suites.join(" > ")
    const explanation = this.explanation.at(file && this.clean(file), line)
    return { scope, name: ownName, outcome: this.outcome, isWhole, explanation }
  }

  private linesOf(text: string): Array<string> {
    return withoutColours(text.replace(/&#(?:27|x1b);/gi, "\x1b"))
      .split("\n")
      .map((line) => this.clean(line.trim().slice(0, MOST_LINE_LENGTH)))
      .filter(Boolean)
  }

  /** The test's place is the first frame in its own class or file. */
  private readFrame(frame: string): void {
    const { classname, file } = this.attributes
    const [, path, line] = PLACE.exec(frame) ?? []
    if ([file, classname].some((own) => own && frame.includes(this.clean(own)))) this.explanation.at(path, line)
  }
}

export class ReportParser {
  private readonly parser = sax.parser(true, { strictEntities: true } as sax.SAXOptions)
  private readonly decoder = new StringDecoder()
  private readonly cases: Array<TestCase> = []
  /** The open elements, and the names of the suites among them. */
  private readonly elements: Array<string> = []
  private readonly suites: Array<string> = []
  private current: OpenCase | undefined
  private hasRoot = false
  private claimsFailure = false
  private fault: string | undefined

  /** `clean` takes the tree's own path out of a line. `room` is how many more cases may be remembered. */
  constructor(
    private readonly path: string,
    private readonly clean: (line: string) => string,
    private readonly room: number,
  ) {
    const { parser } = this
    parser.onopentag = ({ name, attributes }) => this.open(name, attributes as Attributes)
    parser.onclosetag = (name) => this.close(name)
    parser.ontext = parser.oncdata = (text) => this.current?.read(this.elements.at(-1) ?? "", text)
    // The parser never reads a DOCTYPE's entities, so the use of one ends up here.
    parser.onerror = ({ message }) => {
      // XML forbids control characters, but writers pass on the colours of a message.
      if (/^#(?:\d{1,2}|x0*1?[\da-f])$/i.test((parser as { entity?: string }).entity ?? "")) parser.resume()
      else throw new Error(`is not whole, well-formed XML (${message.split("\n")[0]})`)
    }
  }

  write(bytes: Buffer): void {
    this.attempt(() => this.parser.write(this.decoder.write(bytes)))
  }

  end(): ReportFile {
    this.attempt(() => this.parser.close())
    if (!this.hasRoot) this.fault ??= "is empty"
    // Totals are often wrong, so the cases are counted. But an error outside every test may show in the totals alone.
    if (this.claimsFailure && this.cases.every(({ outcome }) => outcome !== "failed"))
      this.fault ??= "counts an error that none of its tests has"
    return { path: this.path, cases: this.fault === undefined ? this.cases : [], fault: this.fault }
  }

  private attempt(step: () => void): void {
    try {
      if (this.fault === undefined) step()
    } catch (cause) {
      this.fault = messageOf(cause)
    }
  }

  private open(element: string, attributes: Attributes): void {
    const isSuite = element === "testsuite" || element === "testsuites"
    if (this.elements.length === 0 && !isSuite) throw new Error("is no JUnit report")
    if (this.elements.push(element) > MOST_DEPTH) throw new Error("is nested too deeply")
    this.hasRoot = true
    if (element === "testsuite") this.suites.push(this.clean(attributes.name ?? ""))
    if (isSuite) this.claimsFailure ||= Number(attributes.errors) > 0
    // A failure outside any test is its suite's own.
    else if (this.current === undefined && /^(?:testcase|failure|error)$/.test(element)) {
      const suites = this.suites.filter((name) => name !== "" && name !== "(empty)")
      this.current = new OpenCase(element === "testcase" ? attributes : {}, suites, this.clean)
    }
    this.current?.open(element, attributes)
  }

  private close(element: string): void {
    this.elements.pop()
    if (element === "testsuite") this.suites.pop()
    if (this.current === undefined || this.elements.some((open) => /^(?:testcase|failure|error)$/.test(open))) return
    if (this.cases.push(this.current.close()) > this.room) throw new Error("holds more tests than can be read")
    this.current = undefined
  }
}
