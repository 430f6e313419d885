import { writeFileSync } from "node:fs"
import type { RelPath } from "../../domain/path.ts"
import { lstatIfPresent, makeFolders, quietly, readTextIfPresent } from "../../fs/disk.ts"
import type { ClaimDest } from "../../wire/dest-messages.ts"
import type { Message } from "../../wire/fields.ts"
import type { Agent } from "../context.ts"
import { realPlace } from "../place.ts"
import { readStatus, stateFolderOf } from "../status.ts"

const CLAIM_MS = 60 * 60 * 1000

/** Whether a checkout has claimed this state's dest, and its first sync may be yet to come. */
export const isAwaited = (stateFolder: string): boolean =>
  lstatIfPresent(`${stateFolder}/status.json`) === undefined &&
  Date.now() - (lstatIfPresent(`${stateFolder}/claim.json`)?.mtimeMs ?? 0) < CLAIM_MS

/** A dest has no owner until its first sync ends. Of checkouts that want it before that, the first to write this wins. */
const winsClaim = (root: string, dest: RelPath, { source, isDry }: Message<typeof ClaimDest>): boolean => {
  const folder = stateFolderOf(root, dest)
  const text = JSON.stringify({ version: 1, source })
  if (!isDry)
    quietly(() => {
      makeFolders(folder)
      writeFileSync(`${folder}/claim.json`, text, { flag: "wx" })
    })
  return (quietly(() => readTextIfPresent(`${folder}/claim.json`)) ?? text) === text
}

const chosen = (root: string, request: Message<typeof ClaimDest>): RelPath => {
  const { source, usual, spare } = request
  const place = realPlace(root, usual, "dest")
  const status = readStatus(root, place)
  if (status?.isBaseline) return spare
  if (status?.source !== undefined) return status.source === source ? usual : spare
  // A checkout stays where its dependencies are installed.
  if (readStatus(root, realPlace(root, spare, "dest"))?.source === source) return spare
  return winsClaim(root, place, request) ? usual : spare
}

export const claimDest = async ({ root, channel }: Agent, request: Message<typeof ClaimDest>): Promise<void> =>
  void (await channel.send({ type: "destClaimed", dest: chosen(root, request) }))
