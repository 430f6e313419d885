// Each resident process keeps a file about itself. `status` and `stop` go by those, so they work on one that is stuck
// or of another version.
import { readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs"
import { setTimeout } from "node:timers/promises"
import * as v from "valibot"
import { quietly } from "../../fs/disk.ts"
import { isAlive, ownProcess, signal } from "../../fs/processes.ts"

const ResidentRecord = v.object({
  version: v.literal(1),
  pid: v.number(),
  /** The version of boxsync. */
  boxsync: v.string(),
  startedAt: v.string(),
  checkouts: v.array(v.string()),
})
export type Resident = Omit<v.InferOutput<typeof ResidentRecord>, "version">

const RECORD = /^(\w+-\d+-\d*)\.json$/
const STOP_MS = 3000
const LEFTOVER_MS = 7 * 24 * 3600 * 1000

export const ownRecord = (folder: string): string => `${folder}/${ownProcess()}.json`

/** Not `writeWhole`, which would bring back a folder that has been removed. */
export const keepRecord = (folder: string, resident: Resident): void =>
  quietly(() => {
    writeFileSync(`${ownRecord(folder)}.tmp`, JSON.stringify({ version: 1, ...resident }))
    renameSync(`${ownRecord(folder)}.tmp`, ownRecord(folder))
  })

const namesIn = (folder: string): Array<string> => quietly(() => readdirSync(folder)) ?? []

/** Nothing for another file, and for a process of another machine or container. */
const isRunning = (name: string): boolean | undefined => isAlive(RECORD.exec(name)?.[1] ?? "")

/** Removes what processes that were killed have left. One that still runs and loses its socket just ends. */
export const sweep = (folder: string): void => {
  for (const name of namesIn(folder))
    quietly(() => {
      const isOld = Date.now() - statSync(`${folder}/${name}`).mtimeMs > LEFTOVER_MS
      if (!(isRunning(name) ?? !isOld)) rmSync(`${folder}/${name}`)
    })
}

/** Those that run, the newest first. Only this user's files count, since `stop` signals what they name. */
export const residentsIn = (folder: string): Array<Resident> =>
  namesIn(folder)
    .filter(isRunning)
    .flatMap(
      (name) =>
        quietly(() => {
          const { version: _, ...resident } = v.parse(
            ResidentRecord,
            JSON.parse(readFileSync(`${folder}/${name}`, "utf8")),
          )
          return statSync(`${folder}/${name}`).uid === process.geteuid?.() ? resident : undefined
        }) ?? [],
    )
    .sort((a, b) => b.startedAt.localeCompare(a.startedAt))

/** Ends them all, and gives them once they have ended. One that does not go by itself is killed. */
export const stopResidents = async (folder: string): Promise<Array<Resident>> => {
  const names = namesIn(folder).filter(isRunning)
  const residents = residentsIn(folder)
  const left = (): Array<Resident> =>
    residents.filter(({ pid }) => names.some((name) => name.includes(`-${pid}-`) && isRunning(name)))
  for (const signals of [["SIGTERM", "SIGCONT"], ["SIGKILL"]] as const) {
    for (const { pid } of left()) for (const name of signals) signal(pid, name)
    for (const until = Date.now() + STOP_MS; left().length > 0 && Date.now() < until; ) await setTimeout(10)
  }
  sweep(folder)
  return residents
}
