// Attempts made from events, as probes would report them.
import { termsOf } from "../../src/domain/voice.ts"
import { judge } from "../../src/verdict/judge.ts"
import { ledgerOfTwo } from "../../src/verdict/ledger.ts"
import { Observer } from "../../src/verdict/observer.ts"

const OUTCOMES = { "+": "passed", "-": "failed", "~": "skipped" }

/** "+a" passes, "-a" fails, "-a: why" says why, "~a" is skipped, and "?a" is found and never ends. Others are events. */
const eventsOf = (test) => {
  if (typeof test !== "string") return [test]
  const [name, message = "no"] = test.slice(1).split(": ")
  const found = { type: "found", scope: "a.js", names: [name] }
  const fault = test[0] === "-" ? { message, file: "a.js", line: 1 } : undefined
  return test[0] === "?"
    ? [found, { type: "begun", scope: "a.js", name }]
    : [found, { type: "ended", scope: "a.js", name, outcome: OUTCOMES[test[0]], fault }]
}

export const LOAD_ERROR = {
  type: "error",
  scope: "b.js",
  how: "did not load",
  fault: { message: "x" },
  stopsTests: true,
}

/** A part with one run of a runner or, without `tests`, none. */
export const part = (tests, more = {}) => ({ tests, ...more })

export const attempt = (parts, ending = {}) => {
  const observer = new Observer({ tree: "/work/app", cmd: "tests", clean: String })
  const send = (event) => observer.add(JSON.stringify(event))
  const exitCodes = parts.map(({ tests, name = "tests", lines = [], runner = "mocha", ...more }, at) => {
    const id = `${name} ${at}`
    send({ type: "partFound", part: id, name, package: more.package })
    if (more.isStarted === false) return 0
    send({ type: "partStarted", part: id })
    const events = tests?.flatMap(eventsOf) ?? []
    const started = { type: "started", runner, folder: `/work/app/${more.package ?? ""}`, part: id }
    const end = more.isFinished === false ? [] : [{ type: "finished" }]
    const pid = runner === "TAP" ? undefined : 1
    for (const event of tests ? [{ ...started, pid }, ...events, ...end] : []) send({ ...event, run: id })
    const exitCode = more.exitCode ?? Number(events.some((one) => one.outcome === "failed" || one.type === "error"))
    const alarming = lines.filter((line) => /fail|error|not |threshold/i.test(line)).map((line) => [line, 1])
    const other = lines.filter((line) => !alarming.some(([one]) => one === line))
    send({
      type: "partExited",
      part: id,
      exitCode,
      lines: { alarming, other, isCut: { alarming: false, other: false } },
    })
    return exitCode
  })
  return observer.end({ exitCode: exitCodes.find(Boolean) ?? 0, timedOut: false, treeChanged: false, ...ending })
}

export const suite = (...tests) => attempt([part(tests)])

/** A program of which only its lines and its exit code are known. */
export const plain = (exitCode, ...lines) => attempt([part(undefined, { exitCode, lines })])

export const TREES = { box: "b", dest: "app", baseline: "app-baseline", sharedInstalls: [], changed: ["src"] }

/** The baseline's attempt goes through JSON, as it does when it is remembered. */
export const compare = (mine, baseline, trees = {}) =>
  judge(ledgerOfTwo(mine, JSON.parse(JSON.stringify(baseline)), { ...TREES, ...trees }), termsOf("cli"))

export const gist = ({ verdict, doubts = [] }) => [verdict, ...new Set(doubts.map(({ code }) => code))].join(" ")

export const said = ({ doubts = [] }) => doubts.map(({ message }) => message).join("\n")
