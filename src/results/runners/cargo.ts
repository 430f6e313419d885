import { explain, type Findings, type Recogniser } from "../findings.ts"

const BINARY = /^ +(?:Running (?:unittests )?(\S+) \(.*\/([^/]+)-[0-9a-f]+\)|Doc-tests (\S+))$/
const FAILED = /^(?:test (.+) \.\.\.|(\S+) ---) FAILED$/
const MESSAGES = /^---- (.+) stdout ----$/
const RERUN = /^error: (?:doc)?test failed, to rerun pass [`'](.+)[`']$/
const LISTED = /^ {4}(\S.*)$/

/** The failed tests of one test binary. */
interface Suite {
  readonly failed: Map<string, { reason: string }>
  isFinished: boolean
}

const plainName = (name: string): string => name.replace(/ \(line \d+\)| - should panic$/g, "")

/** What cargo itself says, on stderr, in the order of the suites on stdout. */
interface Account {
  /** Every test binary. `--quiet` names none. */
  readonly binaries: Array<string>
  /** For each binary that failed, the arguments that run it again. */
  readonly reruns: Array<string>
  keepsGoing: boolean
}

/** Two crates of a workspace can each have a `tests/it.rs`, and only the rerun's arguments tell whose it is. */
const labelOf = (binary: string | undefined, rerun: string | undefined): string => {
  if (binary === undefined) return rerun ?? ""
  const crate = /^-p (\S+)/.exec(rerun ?? "")?.[1]
  // A name with a space in it starts with its crate already.
  return crate === undefined || binary.includes(" ") ? binary : `${crate} ${binary}`
}

const report = (findings: Findings, suites: ReadonlyArray<Suite>, { binaries, reruns, keepsGoing }: Account): void => {
  const failing = suites.filter(({ failed, isFinished }) => failed.size > 0 || !isFinished)
  const rerunOf = new Map(failing.length === reruns.length ? failing.map((suite, at) => [suite, reruns[at]]) : [])
  const namesakes = new Map<string | undefined, number>()
  const finished = new Set<string>()
  suites.forEach((suite, at) => {
    const binary = binaries.length === suites.length ? binaries[at] : undefined
    namesakes.set(binary, (namesakes.get(binary) ?? 0) + 1)
    const [scope, label] = [`${binary} ${namesakes.get(binary)}`, labelOf(binary, rerunOf.get(suite))]
    for (const [name, { reason }] of suite.failed)
      findings.add(scope, label === "" ? plainName(name) : `${label} > ${plainName(name)}`, reason)
    if (suite.isFinished) finished.add(scope)
    else findings.broke(scope, "crashed", "", label || `test binary ${at + 1}`)
  })
  if (reruns.length > 0 && !keepsGoing)
    findings.skipped(
      "cargo stops at the first test binary that fails (pass --no-fail-fast)",
      (scope) => !finished.has(scope),
    )
}

export const cargo: Recogniser = {
  runner: "cargo test",
  read: (findings) => {
    const suites: Array<Suite> = []
    const account: Account = { binaries: [], reruns: [], keepsGoing: false }
    let current: { reason: string } | undefined
    let compilerError: string | undefined
    let isListing = false

    const readTests = (line: string): void => {
      if (/^running \d+ tests?$/.test(line) && findings.hold()) suites.push({ failed: new Map(), isFinished: false })
      const suite = suites.at(-1)
      if (suite === undefined || suite.isFinished) return
      // With --nocapture, a test's own output can break up its line. The list at the end is always whole.
      const listed = isListing ? LISTED.exec(line) : null
      isListing = listed !== null || line === "failures:"
      const [, name] = (listed ?? FAILED.exec(line) ?? MESSAGES.exec(line) ?? []).filter(Boolean)
      if (name !== undefined) {
        const key = name.replace(/ - should panic$/, "")
        current = suite.failed.get(key) ?? { reason: "" }
        if (!suite.failed.has(key) && findings.hold()) suite.failed.set(key, current)
        if (!line.startsWith("----")) current = undefined
      } else if (line.startsWith("test result: ")) {
        suite.isFinished = findings.testsRan = true
        findings.totals(line)
      } else if (/^(?:failures:|note: run with|stack backtrace:)/.test(line)) current = undefined
      else explain(current, line.replace(/^thread '.*?' (?:\(\d+\) )?/, ""))
    }

    const readCargo = (line: string): void => {
      const [, file, crate, documented] = BINARY.exec(line) ?? []
      if ((file ?? documented) !== undefined && findings.hold())
        account.binaries.push(
          documented ? `${documented} doc-tests` : file?.startsWith("src/") ? `${crate} ${file}` : `${file}`,
        )
      const place = compilerError && /^ +--> (.+\.rs):\d+:\d+$/.exec(line)?.[1]
      if (place) findings.add(place, `${place}: ${compilerError}`)
      compilerError = /^error(?:\[E\d+\])?: /.test(line) ? line : undefined
      if (compilerError === undefined) return
      if (line.startsWith("error: could not compile `")) findings.skipped("the code did not compile")
      const rerun = RERUN.exec(line)?.[1]
      if (rerun !== undefined && findings.hold()) account.reruns.push(rerun)
      account.keepsGoing ||= /^error: \d+ targets? failed/.test(line)
    }

    // After `2>&1`, cargo's own lines come on stdout too.
    const readBoth = (line: string): void => {
      readTests(line)
      if (suites.at(-1)?.isFinished !== false || line.startsWith("error: test failed")) readCargo(line)
    }
    return {
      stdout: { line: readBoth },
      stderr: { line: readCargo, end: () => report(findings, suites, account) },
    }
  },
}
