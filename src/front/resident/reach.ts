// Finds the resident process, or starts it.
import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs"
import { connect, type Socket } from "node:net"
import { dirname } from "node:path"
import type { Environment } from "../../domain/caller.ts"
import { claimOf, processVariables, RESIDE, residentFolder, residentName, socketOf } from "./place.ts"

/** How long a resident process may take to greet a command, and to start. */
const GREETING_MS = 2000
const START_MS = 5000
/** Where a start has failed, none is tried for this long. */
const CLAIM_MS = 60_000

/** Runs `work` in the folder, and throws unless that is this user's alone. It cannot be swapped meanwhile. */
const inPrivate = <A>(folder: string, work: () => A): A => {
  const before = process.cwd()
  process.chdir(folder)
  try {
    const { uid, mode } = statSync(".")
    if (uid !== process.geteuid?.() || (mode & 0o077) !== 0) throw new Error(`${folder} is not private.`)
    return work()
  } finally {
    process.chdir(before)
  }
}

type Knock = Socket | "absent" | "stuck" | "barred"

/** Gives the socket once the process behind it has spoken. What it said stays unread. */
const knock = (folder: string, name: string): Promise<Knock> =>
  new Promise((resolve) => {
    const socket = inPrivate(folder, () => connect(socketOf(name)))
    const giveUp = (why: Knock): void => {
      socket.destroy()
      resolve(why)
    }
    socket.setTimeout(GREETING_MS, () => giveUp("stuck"))
    socket.on("error", ({ code }: NodeJS.ErrnoException) =>
      giveUp(code === "EPERM" || code === "EACCES" ? "barred" : "absent"),
    )
    socket.once("readable", () => (socket.readableLength > 0 ? resolve(socket.setTimeout(0)) : giveUp("absent")))
  })

/** Of many commands at once, one starts the process. For the others this throws, and they do their own work. */
const claimStart = (name: string): void => {
  const claimedAt = statSync(claimOf(name), { throwIfNoEntry: false })?.mtimeMs
  if (claimedAt !== undefined && Math.abs(Date.now() - claimedAt) > CLAIM_MS) rmSync(claimOf(name))
  writeFileSync(claimOf(name), "", { flag: "wx" })
}

/** Returns when it listens, has failed, or has taken too long. */
const start = async (folder: string, name: string, env: Environment): Promise<void> => {
  const [{ spawn }, { makeFolders }] = await Promise.all([import("node:child_process"), import("../../fs/disk.ts")])
  makeFolders(dirname(folder))
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  const child = inPrivate(folder, () => {
    claimStart(name)
    const args = [...process.execArgv, __filename, RESIDE, name]
    return spawn(process.execPath, args, {
      // glibc would keep freed memory apart for each thread.
      env: { MALLOC_ARENA_MAX: "1", ...processVariables(env) },
      detached: true,
      stdio: ["ignore", "pipe", "ignore"],
    })
  })
  await new Promise((resolve) => {
    child.on("error", resolve).stdout.on("readable", resolve)
    setTimeout(resolve, START_MS).unref()
  })
  child.stdout.destroy()
  child.unref()
}

const findOrStart = async (env: Environment): Promise<Knock> => {
  const folder = residentFolder(env)
  const name = residentName(env)
  const first = existsSync(folder) ? await knock(folder, name) : "absent"
  // The next command then starts another, and this one ends if it ever wakes.
  if (first === "stuck") inPrivate(folder, () => rmSync(socketOf(name)))
  if (first !== "absent") return first
  await start(folder, name, env)
  return knock(folder, name)
}

/** A connection to a resident process that is awake. Any trouble gives nothing, since the command can do without one. */
export const reachResident = (env: Environment): Promise<Socket | undefined> =>
  findOrStart(env).then(
    (answer) => (typeof answer === "string" ? undefined : answer),
    () => undefined,
  )
