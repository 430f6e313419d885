// Every command has a folder in <root>/.boxsync/jobs, which any agent of that root can read. It holds:
//   record   lines of JSON that add up to one object. Appending a short line works on a full disk, where a new file fails.
//   log.N    its output (log.ts)
//   pulse    a pipe that its owner holds open, for agents that cannot see that process, as from another sandbox
//   stop     a request to whichever process watches the job. So nobody signals an id that may have been reused.
import { execFile } from "node:child_process"
import {
  appendFileSync,
  closeSync,
  constants,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs"
import { uptime } from "node:os"
import { setTimeout } from "node:timers/promises"
import * as v from "valibot"
import { MB } from "../../domain/limits.ts"
import { STATE_FOLDER } from "../../domain/path.ts"
import { codeOf } from "../../domain/text.ts"
import { makeFolders, quietly, removeAll } from "../../fs/disk.ts"
import { isAlive, ownProcess, ownStart } from "../../fs/processes.ts"
import { exitFields, GRACE_SEC } from "../../wire/exec-messages.ts"
import { Id, type Message } from "../../wire/fields.ts"
import { type JobList, jobFields } from "../../wire/job-messages.ts"

export const KEPT_DAYS = 7
const MOST_JOBS = 1000
const MOST_BYTES = 512 * MB
const SWEEP_EVERY_MS = 60_000
const MOST_CMD_CHARS = 500
/** How often a job's files are looked at by a process that waits for them. */
export const POLL_MS = 50

const JobRecord = v.object({
  version: v.literal(1),
  ...jobFields,
  startedAt: v.number(),
  /** The process that watches it, and records its end. */
  owner: v.string(),
  exit: v.optional(v.object(exitFields)),
  isLogCut: exitFields.isLogCut,
})
type JobRecord = v.InferOutput<typeof JobRecord>

export type JobFacts = Pick<JobRecord, keyof typeof jobFields>
export type JobExit = NonNullable<JobRecord["exit"]>
export type StoredJob = Message<typeof JobList>["jobs"][number]

const jobsFolder = (root: string): string => `${root}/${STATE_FOLDER}/jobs`

export const jobFolder = (root: string, jobId: string): string => `${jobsFolder(root)}/${jobId}`

/** Of all who claim one id, only the first gets `claimed`. That is what lets a client send a command twice. */
export const claimJob = (root: string, jobId: string): "claimed" | "taken" | Error => {
  quietly(() => existsSync(jobsFolder(root)) || makeFolders(jobsFolder(root)))
  try {
    // A command's line and its output may hold secrets.
    mkdirSync(jobFolder(root, jobId), 0o700)
    return "claimed"
  } catch (cause) {
    return codeOf(cause) === "EEXIST" ? "taken" : (cause as Error)
  }
}

export const addToRecord = (folder: string, fields: Partial<JobRecord>): void =>
  appendFileSync(`${folder}/record`, `${JSON.stringify(fields)}\n`)

export const recordStart = (folder: string, facts: JobFacts): void => {
  const cmd = facts.cmd.length > MOST_CMD_CHARS ? `${facts.cmd.slice(0, MOST_CMD_CHARS)}…` : facts.cmd
  addToRecord(folder, { version: 1, ...facts, cmd, startedAt: Date.now(), owner: ownProcess() })
}

/** For a job whose end cannot be recorded. It would seem to run for as long as its agent does. */
export const forgetJob = (folder: string): void => quietly(() => rmSync(`${folder}/record`))

export const recordExit = (folder: string, exit: JobExit): void => {
  try {
    addToRecord(folder, { exit })
  } catch {
    forgetJob(folder)
  }
}

const readRecord = (folder: string): JobRecord | undefined =>
  quietly(() => {
    const wholeLines = readFileSync(`${folder}/record`, "utf8").split("\n").slice(0, -1)
    return v.parse(JobRecord, Object.assign({}, ...wholeLines.map((line) => JSON.parse(line))))
  })

/** Gives a function that lets go of the pipe. A box that cannot make one does without. */
export const holdPulse = (folder: string): Promise<() => void> =>
  new Promise((resolve) => {
    const hold = (): void => {
      const fd = quietly(() => openSync(`${folder}/pulse`, constants.O_RDONLY | constants.O_NONBLOCK))
      resolve(() => fd !== undefined && closeSync(fd))
    }
    if (quietly(() => execFile("mkfifo", [`${folder}/pulse`], hold)) === undefined) hold()
  })

/** Opening a pipe this way fails unless it has a reader. */
const hasPulse = (folder: string): boolean =>
  quietly(() => {
    closeSync(openSync(`${folder}/pulse`, constants.O_WRONLY | constants.O_NONBLOCK))
    return true
  }) ?? false

/** Without `/proc`, a process is known by its id alone, which another may have by now. */
const isWatched = (folder: string, { owner, startedAt }: JobRecord): boolean => {
  const isThere = isAlive(owner)
  if (isThere === undefined) return hasPulse(folder)
  if (!isThere || ownStart() !== "") return isThere
  return existsSync(`${folder}/pulse`) ? hasPulse(folder) : Date.now() - startedAt < uptime() * 1000
}

/** Nothing if the box has no such job, or its record is damaged. */
export const readJob = (root: string, jobId: string): StoredJob | undefined => {
  const first = readRecord(jobFolder(root, jobId))
  const isRunning = first !== undefined && first.exit === undefined && isWatched(jobFolder(root, jobId), first)
  // The owner may have recorded the end, and left, since the first reading.
  const record = isRunning || first?.exit ? first : readRecord(jobFolder(root, jobId))
  if (record === undefined) return undefined
  const { version: _version, owner: _owner, startedAt, ...known } = record
  const state = isRunning ? "running" : record.exit ? "ended" : "lost"
  return { ...known, state, ageMs: Math.max(0, Math.round(Date.now() - startedAt)) }
}

const jobIds = (root: string): Array<string> =>
  (quietly(() => readdirSync(jobsFolder(root))) ?? []).filter((name) => v.is(Id, name))

/** The newest comes first. */
export const allJobs = (root: string): Array<StoredJob> =>
  jobIds(root)
    .flatMap((jobId) => readJob(root, jobId) ?? [])
    .sort((a, b) => a.ageMs - b.ageMs)

/** A background job's owner stays for as long as anything that the job started does. */
const hasProcesses = (folder: string): boolean => {
  const record = readRecord(folder)
  return record !== undefined && (record.exit === undefined || record.isBackground) && isWatched(folder, record)
}

/** A background job whose folder is gone could never be reached again. */
export const isStopAsked = (folder: string, isBackground: boolean): boolean =>
  existsSync(`${folder}/stop`) || (isBackground && !existsSync(folder))

/** Has the job's owner end its processes, and tells whether it did so in time. */
export const stopJob = async (root: string, jobId: string): Promise<boolean> => {
  const folder = jobFolder(root, jobId)
  if (hasProcesses(folder)) writeFileSync(`${folder}/stop`, "")
  const deadline = performance.now() + (GRACE_SEC + 8) * 1000
  while (hasProcesses(folder)) {
    if (performance.now() > deadline) return false
    await setTimeout(POLL_MS)
  }
  return true
}

const usageOf = (folder: string): { folder: string; bytes: number; usedAt: number } => {
  const all = [folder, ...readdirSync(folder).map((name) => `${folder}/${name}`)].map((path) => statSync(path))
  const bytes = all.reduce((sum, { size }) => sum + size, 0)
  return { folder, bytes, usedAt: Math.max(...all.map(({ mtimeMs }) => mtimeMs)) }
}

/** Removes the jobs that are over and past a limit, oldest first. Unless `isDue`, it does so once a minute. */
export const sweepJobs = (root: string, isDue: boolean): void =>
  quietly(() => {
    const stamp = `${jobsFolder(root)}/swept`
    const sweptAt = statSync(stamp, { throwIfNoEntry: false })?.mtimeMs ?? 0
    if (!isDue && Math.abs(Date.now() - sweptAt) < SWEEP_EVERY_MS) return
    quietly(() => writeFileSync(stamp, ""))
    const jobs = jobIds(root).flatMap((jobId) => quietly(() => usageOf(jobFolder(root, jobId))) ?? [])
    let total = 0
    for (const [rank, { folder, bytes, usedAt }] of jobs.sort((a, b) => b.usedAt - a.usedAt).entries()) {
      total += bytes
      const isPastLimit = rank >= MOST_JOBS || total > MOST_BYTES || Date.now() - usedAt > KEPT_DAYS * 86_400_000
      if (isPastLimit && !hasProcesses(folder)) quietly(() => removeAll(folder))
    }
  })
