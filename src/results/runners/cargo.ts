import type { TestOutcome } from "../evidence.ts"
import { Explanation, type Runner, type Tally } from "../tally.ts"

const BINARY = /^ +(?:Running (?:unittests )?(\S+) \(.*\/([^/]+)-[0-9a-f]+\)|Doc-tests (\S+))$/
const FAILED = /^(?:test (.+) \.\.\.|(\S+) ---) FAILED$/
const MESSAGES = /^---- (.+) stdout ----$/
const RERUN = /^error: (?:doc)?test failed, to rerun pass [`'](.+)[`']$/
const LISTED = /^ {4}(\S.*)$/
const RESULT = /^test (.+) \.\.\. (ok|FAILED|ignored)\b/
const PANIC = /panicked at (?:'.*', )?(\S+\.rs):(\d+):\d+:?$/
const OUTCOMES: Readonly<Record<string, TestOutcome>> = { ok: "passed", FAILED: "failed" }

/** The failed tests of one test binary. */
interface Suite {
  readonly failed: Map<string, Explanation>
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

const report = (tally: Tally, suites: ReadonlyArray<Suite>, { binaries, reruns, keepsGoing }: Account): void => {
  const failing = suites.filter(({ failed, isFinished }) => failed.size > 0 || !isFinished)
  const rerunOf = new Map(failing.length === reruns.length ? failing.map((suite, at) => [suite, reruns[at]]) : [])
  const namesakes = new Map<string | undefined, number>()
  const finished = new Set<string>()
  suites.forEach((suite, at) => {
    const binary = binaries.length === suites.length ? binaries[at] : undefined
    namesakes.set(binary, (namesakes.get(binary) ?? 0) + 1)
    const scope = `${binary} ${namesakes.get(binary)}`
    const label = labelOf(binary, rerunOf.get(suite))
    for (const [name, explanation] of suite.failed) {
      const title = plainName(name)
      tally.add({ kind: "test", scope, title, name: label === "" ? title : `${label} > ${title}` }, explanation)
    }
    if (suite.isFinished) finished.add(scope)
    else tally.broke(scope, "crashed", undefined, label || `test binary ${at + 1}`)
  })
  if (reruns.length > 0 && !keepsGoing)
    tally.leftOut({
      why: "cargo stops at the first test binary that fails (pass --no-fail-fast)",
      except: [...finished],
    })
  // Its binaries have names of their own, so all its starts can count as one.
  if (suites.length > 0) tally.finish()
}

export const cargo: Runner = {
  name: "cargo test",
  command: /^cargo (?:\+\S+ )?t(?:est)?\b/,
  cue: { starts: /running \d|test |failures:|---- |error[:[]| {1,8}(?:Running|Doc-tests) /, holds: [" --- FAILED"] },
  read: (tally) => {
    const suites: Array<Suite> = []
    const account: Account = { binaries: [], reruns: [], keepsGoing: false }
    let current: Explanation | undefined
    let compilerError: string | undefined
    let isListing = false

    const readTests = (line: string): void => {
      if (/^running \d+ tests?$/.test(line) && tally.hold()) suites.push({ failed: new Map(), isFinished: false })
      const suite = suites.at(-1)
      if (suite === undefined || suite.isFinished) return
      const [, listedName, outcome = ""] = RESULT.exec(line) ?? []
      if (listedName !== undefined) tally.list(plainName(listedName), OUTCOMES[outcome] ?? "skipped")
      // With --nocapture, a test's own output can break up its line. The list at the end is always whole.
      const listed = isListing ? LISTED.exec(line) : null
      isListing = listed !== null || line === "failures:"
      const [, name] = (listed ?? FAILED.exec(line) ?? MESSAGES.exec(line) ?? []).filter(Boolean)
      if (name !== undefined) {
        const key = name.replace(/ - should panic$/, "")
        current = suite.failed.get(key) ?? new Explanation()
        if (!suite.failed.has(key) && tally.hold()) suite.failed.set(key, current)
        if (!line.startsWith("----")) current = undefined
      } else if (line.startsWith("test result: ")) {
        suite.isFinished = true
        current = undefined
        tally.count(line)
      } else if (/^(?:failures:|note: run with|stack backtrace:)/.test(line)) current = undefined
      else {
        const [, file, at] = PANIC.exec(line) ?? []
        current?.say(line.replace(/^thread '.*?' (?:\(\d+\) )?/, "")).at(file, at)
      }
    }

    const readCargo = (line: string): void => {
      const [, file, crate, documented] = BINARY.exec(line) ?? []
      if ((file ?? documented) !== undefined && tally.hold())
        account.binaries.push(
          documented ? `${documented} doc-tests` : file?.startsWith("src/") ? `${crate} ${file}` : `${file}`,
        )
      const [, source, at] = /^ +--> (.+\.rs):(\d+):\d+$/.exec(line) ?? []
      if (source !== undefined && compilerError !== undefined) tally.complained(source, at, compilerError)
      compilerError = /^error(?:\[E\d+\])?: /.test(line) ? line : undefined
      if (compilerError === undefined) return
      if (line.startsWith("error: could not compile `")) tally.leftOut({ why: "the code did not compile" })
      const rerun = RERUN.exec(line)?.[1]
      if (rerun !== undefined && tally.hold()) account.reruns.push(rerun)
      account.keepsGoing ||= /^error: \d+ targets? failed/.test(line)
    }

    // After `2>&1`, cargo's own lines come on stdout too.
    const readBoth = (line: string): void => {
      readTests(line)
      if (suites.at(-1)?.isFinished !== false || line.startsWith("error: test failed")) readCargo(line)
    }
    return {
      stdout: { line: readBoth, isBusy: () => isListing || (current ?? compilerError) !== undefined },
      stderr: { line: readCargo, isBusy: () => compilerError !== undefined, end: () => report(tally, suites, account) },
    }
  },
}
