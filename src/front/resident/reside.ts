// The life of a resident process. It runs in the resident folder, so relative paths here count from that.
import { once } from "node:events"
import { chmodSync, closeSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeSync } from "node:fs"
import { createServer, type Socket } from "node:net"
import { setTimeout } from "node:timers/promises"
import { quietly, stampKey } from "../../fs/disk.ts"
import type { Invocation } from "../cli/invocation.ts"
import type { WarmSource } from "../layer.ts"
import { VERSION } from "../version.ts"
import { WarmCheckouts } from "./checkouts.ts"
import { claimOf, socketOf } from "./place.ts"
import { keepRecord, ownRecord, sweep } from "./records.ts"
import { takeCall } from "./take-call.ts"

const IDLE_MS = 15 * 60_000
/** A checkout is let go after this share of the time for which the process would stay. */
const CHECKOUT_SHARE = 2 / 3
const LOOK_MS = 500
/** How long calls may take to tidy up after a signal. */
const LEAVING_MS = 2000
/** Memory is given back once no call has ended for this long. */
const QUIET_MS = 3000
const CLOSE_ON_EXEC = 0o2000000

/**
 * A shell passes on descriptors such as `flock`'s 200, and whoever waits for one to close would wait for this process.
 * Node marks its own as closed on exec. On macOS it passes none on.
 */
const closeInherited = (): void => {
  for (const fd of (quietly(() => readdirSync("/proc/self/fdinfo")) ?? []).map(Number))
    quietly(() => {
      const [, flags = ""] = /^flags:\s*(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${fd}`, "latin1")) ?? []
      if (fd > 2 && (Number.parseInt(flags, 8) & CLOSE_ON_EXEC) === 0) closeSync(fd)
    })
}

/** Gives a test of whether the file is still the one that it is now. */
const sameFile = (path: string): (() => boolean) => {
  const stamp = (): string => stampKey(quietly(() => statSync(path)))
  const first = stamp()
  return () => stamp() === first
}

/** V8 collects garbage when it needs room, so an idle process would sit on it. Asked in this way, it also shrinks its heap. */
const giveBackMemory = async (): Promise<void> => {
  const session = new (await import("node:inspector/promises")).Session()
  session.connect()
  await session.post("HeapProfiler.collectGarbage")
  session.disconnect()
}

/** Takes calls until it has been idle for long, is told to stop, has lost its socket, or boxsync has been replaced. */
export const reside = async (
  name: string,
  run: (invocation: Invocation, warm: WarmSource) => Promise<number>,
): Promise<void> => {
  closeInherited()
  const idleMs = Number(process.env.BOXSYNC_RESIDENT_IDLE_MS) || IDLE_MS
  const about = { pid: process.pid, boxsync: VERSION, startedAt: new Date().toISOString() }
  const record = (folders: ReadonlyArray<string>): void => keepRecord(".", { ...about, checkouts: [...folders] })
  const checkouts = new WarmCheckouts(record)
  const calls = new Map<Socket, Promise<void>>()
  let usedAt = Date.now()

  const server = createServer((socket) => {
    const call = takeCall(socket, (invocation) => run(invocation, checkouts.layerFor)).finally(() => {
      calls.delete(socket)
      usedAt = Date.now()
    })
    calls.set(socket, call)
  })
  // A rename replaces a dead process's socket in one step. If a live one loses it, that one ends.
  const draft = socketOf(`${name}.${process.pid}`)
  await once(server.listen(draft), "listening")
  chmodSync(draft, 0o600)
  renameSync(draft, socketOf(name))
  const hasSocket = sameFile(socketOf(name))
  const isInstalled = sameFile(process.argv[1] as string)
  record([])
  rmSync(claimOf(name), { force: true })
  quietly(() => writeSync(process.stdout.fd, "\n"))
  sweep(".")

  const stop = new AbortController()
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => stop.abort())
  const isWanted = (): boolean => hasSocket() && isInstalled() && (calls.size > 0 || Date.now() - usedAt < idleMs)
  let tidiedAt = usedAt
  while (await setTimeout(LOOK_MS, true, { signal: stop.signal }).then(isWanted, () => false)) {
    await checkouts.release(idleMs * CHECKOUT_SHARE)
    if (tidiedAt >= usedAt || Date.now() - usedAt < QUIET_MS) continue
    tidiedAt = Date.now()
    await giveBackMemory().catch(() => {})
  }

  if (hasSocket()) rmSync(socketOf(name))
  server.close()
  const stopped = stop.signal.aborted ? Promise.resolve() : once(stop.signal, "abort")
  const cutShort = stopped.then(() => {
    for (const socket of calls.keys()) socket.destroy()
    return setTimeout(LEAVING_MS)
  })
  await Promise.race([Promise.all(calls.values()), cutShort])
  await checkouts.release(0)
  rmSync(ownRecord("."), { force: true })
}
