// A service is a background job that ends by itself once its tree has stopped using it.
import { utimesSync } from "node:fs"
import { isWithin } from "../../domain/path.ts"
import { lstatIfPresent, quietly } from "../../fs/disk.ts"
import { allJobs } from "./store.ts"
import type { JobPlan } from "./supervise.ts"

const LONGEST_POLL_MS = 60_000

export interface Lease {
  /** Its time is that of the last use. If it is gone, so is the tree. */
  readonly file: string
  readonly idleMs: number
  /** Removed when the job is over. */
  readonly dataFolder: string
}

export const renewLease = (file: string): void => quietly(() => utimesSync(file, new Date(), new Date()))

/** Calls `stop` when the lease has run out. Any command that is running in the tree renews it. */
export const watchLease = ({ root, facts }: JobPlan, { file, idleMs }: Lease, stop: () => void): void => {
  const look = (): void => {
    const isInUse = allJobs(root).some(
      ({ state, service, cwd }) => state === "running" && service === undefined && isWithin(cwd, facts.cwd),
    )
    if (isInUse) renewLease(file)
    if (Date.now() - (quietly(() => lstatIfPresent(file))?.mtimeMs ?? 0) > idleMs) stop()
  }
  setInterval(look, Math.min(LONGEST_POLL_MS, idleMs / 4)).unref()
}
