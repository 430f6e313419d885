// How a probe that is written in TypeScript reads its settings and reports. `folder` is the observed command's.
import * as fs from "node:fs"
import { join } from "node:path"
import type { Event, RunnerEvent, Shortcut } from "./events.ts"
import type { Reading } from "./reach/reading.ts"
import { EVENTS_FILE, PART_VARIABLE, SETTINGS_FILE, type Settings } from "./settings.ts"

// Taken now, since tests that share a probe's process may replace them.
const { constants, openSync, readFileSync, writeSync } = fs
const { stringify } = JSON

type WithoutRun<Each> = Each extends unknown ? Omit<Each, "run"> : never

export type RunEvent = WithoutRun<RunnerEvent>

/** Adds events to one run. */
export type Report = (...events: ReadonlyArray<RunEvent>) => void

export const readSettings = (folder: string): Settings => JSON.parse(readFileSync(join(folder, SETTINGS_FILE), "utf8"))

/** The writer never throws. After a failure it writes nothing more, so a run that lacks events also lacks its end. */
export const eventWriter = (folder: string): ((...events: ReadonlyArray<Event | Reading | Shortcut>) => void) => {
  let file: number | undefined
  let hasFailed = false
  return (...events) => {
    if (hasFailed || events.length === 0) return
    try {
      file ??= openSync(join(folder, EVENTS_FILE), constants.O_WRONLY | constants.O_APPEND)
      const lines = Buffer.from(events.map((event) => `${stringify(event)}\n`).join(""))
      hasFailed = writeSync(file, lines) < lines.length
    } catch {
      hasFailed = true
    }
  }
}

/** For a process that adds to a run which another has started. */
export const joinRun = (folder: string, run: string): Report => {
  const write = eventWriter(folder)
  return (...events) => write(...events.map((event) => ({ run, ...event })))
}

/** Says that this process is a runner whose scopes count from `runnerFolder`. */
export const startRun = (folder: string, runner: string, runnerFolder: string): { run: string; report: Report } => {
  const { pid, ppid: parentPid, env } = process
  const run = `${pid}-${Math.random().toString(36).slice(2, 8)}`
  const report = joinRun(folder, run)
  report({ type: "started", runner, folder: runnerFolder, part: env[PART_VARIABLE], pid, parentPid })
  return { run, report }
}
