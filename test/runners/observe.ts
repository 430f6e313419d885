// Runs a command with the probes attached, and sums up what they reported.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { probes } from "../../scripts/probes.mjs"
import { RUNNERS } from "../../src/runners/all.ts"
import { attach } from "../../src/runners/attach.ts"
import type { Event, Fault, RunnerEvent, TestName } from "../../src/runners/events.ts"
import type { Variables } from "../../src/runners/runner.ts"
import { EVENTS_FILE, type Picked } from "../../src/runners/settings.ts"
import { scratch } from "../support/disk.ts"

export interface Command {
  readonly tree: string
  /** For `sh -c`. */
  readonly line: string
  /** What starts the wrappers. */
  readonly runtime?: string
  readonly env?: Variables | undefined
  readonly only?: ReadonlyArray<Picked> | undefined
}

/** Without the variables by which the runner of this very test shows. */
const variablesOf = ({ env }: Command): Variables => ({
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(VITEST|TEST$|NODE_ENV$|CI$)/.test(name))),
  ...env,
})

const launch = ({ tree, line }: Command, env: Variables) => {
  const child = spawn("sh", ["-c", line], { cwd: tree, env, stdio: ["ignore", "pipe", "pipe"], detached: true })
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")])
  return {
    result: ended.then(([stdout, stderr, [exitCode]]) => ({ output: stdout + stderr, exitCode: exitCode as number })),
    kill: () => process.kill(-(child.pid as number), "SIGKILL"),
  }
}

export const runBare = (command: Command) => launch(command, variablesOf(command)).result

export const startObserved = (command: Command) => {
  const folder = scratch()
  const { tree, only } = command
  const interpreter = { words: [command.runtime ?? process.execPath], variables: {} }
  const settings = { tree, only, interpreter, shell: "/bin/sh", goesOn: false, idleSec: 20 }
  const written = (): Event[] =>
    readFileSync(join(folder, EVENTS_FILE), "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line))
  const events = () => written().filter((event) => "run" in event)
  const doubts = () => written().flatMap((event) => (event.type === "partDoubt" ? [event.code] : []))
  return { ...launch(command, attach(folder, probes, settings, variablesOf(command))), events, doubts }
}

export const observe = async (command: Command) => {
  const { result, events, doubts } = startObserved(command)
  return { ...(await result), ...accountOf(events()), doubts: doubts() }
}

/** Tests go by their entries. One that ended twice has both outcomes, as in "failed, passed". */
export const accountOf = (events: ReadonlyArray<RunnerEvent>) => {
  const ofType = <Type extends RunnerEvent["type"]>(type: Type) =>
    events.filter((event): event is RunnerEvent & { type: Type } => event.type === type)
  const runners = ofType("started").map(({ runner }) => runner)
  const entry = (test: TestName): string => RUNNERS.find(({ name }) => name === runners[0])?.entry(test) ?? test.name
  const outcomes: Record<string, string> = {}
  const faults: Record<string, Fault> = {}
  for (const test of ofType("ended")) {
    const outcome = test.expectsFailure ? `${test.outcome} as marked` : test.outcome
    outcomes[entry(test)] = [outcomes[entry(test)], outcome].filter(Boolean).join(", ")
    if (test.fault) faults[entry(test)] = test.fault
  }
  const isHeardOf = (scope: string): boolean =>
    events.some((event) => "scope" in event && event.scope === scope && (event.type !== "found" || event.names))
  const isOpen = (name: string): boolean => outcomes[name] === undefined
  const unaccounted = ofType("found").flatMap(({ scope, names }) =>
    names ? names.map((name) => entry({ scope, name })).filter(isOpen) : isHeardOf(scope) ? [] : [scope],
  )
  const errors = ofType("error")
  const gaps = ofType("gap").map(({ why }) => why)
  const isFinished = runners.length > 0 && ofType("finished").length === runners.length
  /** Whether the run could acquit a change. */
  const isWhole = isFinished && unaccounted.length + gaps.length === 0 && !errors.some((error) => error.stopsTests)
  const running = ofType("begun").map(entry).filter(isOpen)
  return { runners, outcomes, faults, errors, gaps, unaccounted, running, isFinished, isWhole, events }
}
