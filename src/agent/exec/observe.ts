// Runs a command under the shell and the probes that report what its tests do.

import { createReadStream, mkdirSync, mkdtempSync, readdirSync, statSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { MB } from "../../domain/limits.ts"
import { STATE_FOLDER, under } from "../../domain/path.ts"
import { lstatIfPresent, quietly, removeAll } from "../../fs/disk.ts"
import { attach, leaveStandIns } from "../../runners/attach.ts"
import { SIGHTINGS_FILE } from "../../runners/cover/sightings.ts"
import type { PartEvent } from "../../runners/events.ts"
import { EVENTS_FILE, type Picked } from "../../runners/settings.ts"
import { OBSERVING_SHELL } from "../../runners/shell/runner.ts"
import type { Observe } from "../../wire/exec-messages.ts"
import { foreignCodeIn } from "../compare/foreign-code.ts"
import { Refusal } from "../context.ts"
import type { JobPlan } from "../jobs/supervise.ts"
import { realPlace } from "../place.ts"
import { fileInterpreter } from "../runtime.ts"

/** The probes' texts by their paths, as JSON. The build puts it here. */
declare const PROBES: string

const IDLE_SEC = 20
const MOST_EVENT_BYTES = 512 * MB
/** How long stand-ins stay, and the probes of an agent that was killed. */
const ABANDONED_MS = 7 * 24 * 3600 * 1000
const POLL_MS = 100
const NEWLINE = 10

export interface Observation {
  readonly plan: JobPlan
  /** The events, in pieces of whole lines. `over` tells that the command has ended. */
  readonly events: (over: AbortSignal) => AsyncIterable<Buffer>
  readonly discard: () => void
}

/** The path of the probes goes into variables that cannot quote, such as GOFLAGS. */
const isPlain = (path: string): boolean => /^[\w/.-]+$/.test(path)

const temporaryFolder = (): string => {
  const folder = isPlain(tmpdir()) ? quietly(() => mkdtempSync(join(tmpdir(), "boxsync-"))) : undefined
  if (folder !== undefined) return folder
  throw new Refusal(
    "id",
    `To watch tests, boxsync needs a folder on the box whose path has only letters, digits and /._-, and neither the root nor ${tmpdir()} gives one. Choose such a root, or set TMPDIR there.`,
  )
}

const newFolder = (state: string): string => {
  if (!isPlain(state)) return temporaryFolder()
  const parent = `${state}/probes`
  mkdirSync(parent, { recursive: true, mode: 0o700 })
  for (const other of readdirSync(parent).map((name) => join(parent, name)))
    if (Date.now() - (lstatIfPresent(other)?.mtimeMs ?? 0) > ABANDONED_MS) quietly(() => removeAll(other))
  return mkdtempSync(`${parent}/`)
}

const doubtLine = (code: Extract<PartEvent, { type: "partDoubt" }>["code"], message: string): Buffer =>
  Buffer.from(`${JSON.stringify({ type: "partDoubt", part: "", code, message } satisfies PartEvent)}\n`)

/** Follows the file as it grows, until `over`. */
async function* linesOf(file: string, over: AbortSignal): AsyncIterable<Buffer> {
  let rest: Buffer = Buffer.alloc(0)
  let read = 0
  for (let isLast = false; !isLast && read <= MOST_EVENT_BYTES; ) {
    await setTimeout(POLL_MS, undefined, { signal: over }).catch(() => {})
    isLast = over.aborted
    if (statSync(file).size === read) continue
    for await (const chunk of createReadStream(file, { start: read, end: MOST_EVENT_BYTES })) {
      const bytes = Buffer.concat([rest, chunk])
      const end = bytes.lastIndexOf(NEWLINE) + 1
      read += chunk.length
      rest = bytes.subarray(end)
      if (end > 0) yield bytes.subarray(0, end)
    }
  }
  if (rest.length > 0 || read > MOST_EVENT_BYTES)
    yield doubtLine(
      "stopped-early",
      "Not all that its runners reported could be kept. See that the box's disk has room.",
    )
}

export const observe = (
  plan: JobPlan,
  { tree: place, other, only, spared, isSealed, ...asked }: Observe,
): Observation => {
  const { root, launch } = plan
  const state = `${root}/${STATE_FOLDER}`
  const real = realPlace(root, place, "cwd")
  const tree = under(root, real)
  const folder = newFolder(state)
  const inTree = (pick: Picked): Picked => ({ ...pick, folder: join(tree, pick.folder) })
  const settings = {
    ...asked,
    tree,
    interpreter: fileInterpreter(),
    shell: launch.shell,
    only: only?.map(inTree),
    spared: spared?.map(inTree),
    idleSec: Number(launch.env.BOXSYNC_IDLE_SEC) || IDLE_SEC,
  }
  const shims = state.includes(":") ? undefined : `${state}/shims`
  const { PATH = "", ...env } = attach(
    folder,
    JSON.parse(PROBES),
    settings,
    { ...launch.env, PATH: launch.path },
    shims,
  )
  const foreign = foreignCodeIn(root, real, launch.folder, other)
  return {
    plan: {
      ...plan,
      launch: { ...launch, shell: `${folder}/${OBSERVING_SHELL}`, path: PATH, env: { ...env, PATH: launch.env.PATH } },
      leavesNothing: isSealed,
    },
    async *events(over) {
      if (foreign !== undefined) yield doubtLine("foreign-code", foreign)
      yield* linesOf(join(folder, EVENTS_FILE), over)
      if (asked.cover) yield* linesOf(join(folder, SIGHTINGS_FILE), over)
    },
    discard: () =>
      quietly(() => {
        removeAll(folder)
        if (!isSealed && folder.startsWith(state)) leaveStandIns(folder)
      }),
  }
}
