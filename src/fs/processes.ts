import { readdirSync, readFileSync, readlinkSync } from "node:fs"
import { codeOf } from "../domain/text.ts"
import { ifPresent, keyOf, machineId, quietly } from "./disk.ts"

/** A live process, as Linux describes it in `/proc`. */
export interface ProcessInfo {
  readonly pid: number
  readonly parent: number
  readonly group: number
  readonly session: number
  /** Tells it from a later process with the same id. */
  readonly startedAt: string
}

/** Nothing if the process has ended, or if this system has no `/proc`. */
export const processInfo = (pid: number): ProcessInfo | undefined => {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1")
    const [state, parent, group, session, ...rest] = stat.slice(stat.lastIndexOf(")") + 2).split(" ")
    if (state === "Z") return undefined
    return { pid, parent: Number(parent), group: Number(group), session: Number(session), startedAt: rest[15] ?? "" }
  } catch {
    return undefined
  }
}

export const allProcesses = (): Array<ProcessInfo> =>
  (ifPresent(() => readdirSync("/proc")) ?? []).flatMap((name) => processInfo(Number(name)) ?? [])

/** Whether the process, or with a negative id the group, was there to get the signal. */
export const signal = (id: number, name: NodeJS.Signals | 0): boolean => {
  try {
    return process.kill(id, name)
  } catch {
    return false
  }
}

/** Tells this process from a later one with its id. It is empty on a system without `/proc`. */
export const ownStart = (): string => processInfo(process.pid)?.startedAt ?? ""

export const isStillRunning = (pid: number, startedAt: string): boolean => {
  try {
    process.kill(pid, 0)
  } catch (cause) {
    return codeOf(cause) === "EPERM"
  }
  return startedAt === "" || processInfo(pid)?.startedAt === startedAt
}

let own: string | undefined

/** Names this process in a way that a reused pid, or the same pid in another container, does not match. */
export const ownProcess = (): string => {
  const pidSpace = (): string | undefined => ifPresent(() => readlinkSync("/proc/self/ns/pid"))
  own ??= [keyOf(machineId(), pidSpace()), process.pid, ownStart()].join("-")
  return own
}

/** Gives nothing for a process that cannot be seen from here. */
export const isAlive = (name: string): boolean | undefined => {
  const [space, pid, startedAt = ""] = name.split("-")
  return space === ownProcess().split("-")[0] ? isStillRunning(Number(pid), startedAt) : undefined
}

/** The same for two processes that have one loopback. */
export const networkId = (): string =>
  keyOf(
    machineId(),
    quietly(() => readlinkSync("/proc/self/ns/net")),
  )
