import * as fs from "node:fs"
import { STATE_FOLDER } from "../domain/path.ts"
import { messageOf } from "../domain/text.ts"
import { makeFolders } from "../fs/disk.ts"
import type { Checked } from "../wire/check-messages.ts"
import type { Message } from "../wire/fields.ts"
import type { Agent } from "./context.ts"
import { probeCloneMethod } from "./prepare/clone.ts"
import { runtimeName } from "./runtime.ts"

const freeBytesIn = (folder: string): number | undefined => {
  // Node has statfs from 18.15.
  const stats = fs.statfsSync?.(folder)
  return stats && Math.min(stats.bavail * stats.bsize, Number.MAX_SAFE_INTEGER)
}

const tryWriting = async (root: string): Promise<Pick<Message<typeof Checked>, "cloneMethod" | "writeError">> => {
  try {
    makeFolders(`${root}/${STATE_FOLDER}`)
    return { cloneMethod: await probeCloneMethod(`${root}/${STATE_FOLDER}`) }
  } catch (cause) {
    return { writeError: messageOf(cause) }
  }
}

export const answerCheck = async ({ root, channel }: Agent): Promise<void> => {
  await channel.send({
    type: "checked",
    node: process.version,
    nodePath: process.execPath,
    runtime: runtimeName,
    ...(await tryWriting(root)),
    freeBytes: freeBytesIn(root),
  })
}

export const answerPing = async ({ channel }: Agent): Promise<void> => void (await channel.send({ type: "ping" }))
