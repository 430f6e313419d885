import { createHash } from "node:crypto"
import { accessSync, constants, readdirSync, readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { setFlagsFromString } from "node:v8"
import { Script } from "node:vm"
import { makeFolders, quietly, removeAll, writeWhole } from "../fs/disk.ts"

// A cache file is a checksum, then V8's code. Its name tells the source and the Node that it is for.
const CHECKSUM_BYTES = 20
const KEPT_MS = 7 * 24 * 3600 * 1000

const checksumOf = (bytes: Buffer): Buffer => createHash("sha1").update(bytes).digest()

/** V8 crashes on damaged code, so the checksum is verified first. */
const load = (file: string, source: string, filename: string): Script | undefined => {
  const bytes = readFileSync(file)
  const cachedData = bytes.subarray(CHECKSUM_BYTES)
  if (!checksumOf(cachedData).equals(bytes.subarray(0, CHECKSUM_BYTES))) return undefined
  return new Script(source, { filename, cachedData })
}

/**
 * Compiles every function now. Storing the ones that were used, as the agent leaves, would be cheaper, but whoever
 * removes the folder once the call is over would race with that.
 */
const compileAndStore = (folder: string, name: string, source: string, filename: string): Script => {
  makeFolders(folder)
  accessSync(folder, constants.W_OK)
  for (const old of readdirSync(folder))
    if (statSync(join(folder, old)).mtimeMs < Date.now() - KEPT_MS) removeAll(join(folder, old))
  setFlagsFromString("--no-lazy")
  const script = new Script(source, { filename })
  setFlagsFromString("--lazy")
  const code = script.createCachedData()
  quietly(() => writeWhole(join(folder, name), Buffer.concat([checksumOf(code), code])))
  return script
}

/** Compiles through a cache in `folder`. `digest` names the source, of which V8 itself compares only the length. */
export const compileCached = (source: string, filename: string, folder: string, digest: string): Script => {
  // Bun, which a box with no Node runs, has no V8.
  if (process.versions.bun !== undefined) return new Script(source, { filename })
  const name = `${digest.slice(0, 12)}-${process.version}-${process.arch}`
  return (
    quietly(() => load(join(folder, name), source, filename)) ??
    quietly(() => compileAndStore(folder, name, source, filename)) ??
    new Script(source, { filename })
  )
}
