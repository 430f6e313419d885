import { explain, type Findings, type Reader, type Recogniser, recogniser } from "../findings.ts"

// What a test printed without a newline comes before these on their line.
const TEST = /(?:--- (FAIL|PASS|SKIP): (\S+) \([\d.]+s\)|=== (?:RUN|CONT|NAME) +(\S+))$/
const PACKAGE = /^(FAIL|ok {2})\t(\S+)(?: \[(\w+ failed)\]|\t.*)$/
const COMPILER = /^(?:vet: )?(?:\.\/)?(\S+\.go):\d+(?::\d+)?: (.+)$/

const readGo = (findings: Findings): Reader => {
  // A package is named only after its tests, and with -v a test's messages come before its verdict.
  const tests = new Map<string, { reason: string; hasFailed: boolean }>()
  let current: { reason: string; hasFailed: boolean } | undefined
  let panic: string | undefined
  let [isFinished, isCompiling] = [false, false]

  const reportTests = (scope: string): boolean => {
    const failed = [...tests].filter(([, test]) => test.hasFailed)
    const parents = new Set(failed.map(([name]) => name.slice(0, Math.max(0, name.lastIndexOf("/")))))
    for (const [name, { reason }] of failed)
      if (reason !== "" || !parents.has(name)) findings.failed(scope, name, reason)
    findings.release(tests.size)
    tests.clear()
    return failed.length > 0
  }

  const closePackage = (scope: string, outcome: string, stage: string | undefined): void => {
    const hasFailedTests = reportTests(scope)
    if (outcome !== "FAIL") findings.testsRan = true
    else if (hasFailedTests && panic?.includes("[recovered"))
      findings.skipped(`${scope} panicked`, (other) => other === scope)
    else if (!hasFailedTests || !isFinished) explain(findings.broke(scope, stage ?? "failed as a whole"), panic ?? "")
    current = panic = undefined
    isFinished = false
  }

  const readTest = (name: string, verdict: string | undefined): void => {
    current = tests.get(name) ?? { reason: "", hasFailed: false }
    current.hasFailed ||= verdict === "FAIL"
    if (verdict !== undefined && !current.hasFailed) findings.release(Number(tests.delete(name)))
    else if (!tests.has(name) && findings.hold()) tests.set(name, current)
  }

  const line = (text: string): void => {
    const [, verdict, ended, running] = TEST.exec(text) ?? []
    const name = ended ?? running
    const [, outcome, scope = "", stage] = PACKAGE.exec(text) ?? []
    if (name !== undefined) readTest(name, verdict)
    else if (outcome !== undefined) closePackage(scope, outcome, stage)
    else if (text.endsWith("FAIL") && !text.startsWith(" ")) [isFinished, current] = [true, undefined]
    else if (text.startsWith("panic: ")) {
      panic ??= text
      if (text.includes("[recovered")) explain(current, text)
      current = undefined
    } else if (text.startsWith("# ")) isCompiling = true
    // An example's message is not indented.
    else if (text.startsWith("    ") || current?.reason.startsWith("got:") || text === "got:") explain(current, text)
    else if (isCompiling) {
      const [, file, message] = COMPILER.exec(text) ?? []
      if (file !== undefined) findings.add(file, `${file}: ${message}`)
    }
  }
  return { line, end: () => void reportTests("") }
}

export const go: Recogniser = recogniser("go test", readGo)
