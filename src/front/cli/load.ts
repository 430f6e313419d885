// Loads the bundled command through V8's code cache, which saves most of its start-up.
import { createHash } from "node:crypto"
import { readdirSync, readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { Script } from "node:vm"
import { removeAll, writeWhole } from "../../fs/disk.ts"
import { findHome } from "../../fs/home.ts"
import { optimizeLateAtFirst } from "../../fs/optimizer.ts"
import type * as Cli from "./main.ts"

/** The hash of all bundles, which the build fills in. V8 itself compares only the source's length. */
declare const BUILD_ID: string

/** V8 compiles a function when it is first called, so the first few good runs each add what they used. */
const RUNS_LEARNED = 3
const KEPT_MS = 7 * 24 * 3600 * 1000
const CHECKSUM_BYTES = 20

/** On disk: a checksum of the rest, one byte for `runs`, then `code`. */
interface CodeCache {
  readonly runs: number
  readonly code: Buffer
}

const checksumOf = (bytes: Buffer): Buffer => createHash("sha1").update(bytes).digest()

const folder = join(findHome().cache, "code-v1")
const build = `${BUILD_ID}-${process.version}-${process.arch}`
// One cache for each command, so that `sync` does not pay for loading what `mcp` needs.
const cacheFile = join(folder, `${build}-${/^[a-z-]{1,16}$/.exec(process.argv[2] ?? "")?.[0] ?? ""}`)

/** V8 crashes on damaged code, so the checksum is verified first. */
const readCache = (): CodeCache | undefined => {
  try {
    const bytes = readFileSync(cacheFile)
    const rest = bytes.subarray(CHECKSUM_BYTES)
    if (!checksumOf(rest).equals(bytes.subarray(0, CHECKSUM_BYTES))) return undefined
    return { runs: rest.readUInt8(0), code: rest.subarray(1) }
  } catch {
    return undefined
  }
}

const writeCache = ({ runs, code }: CodeCache): void => {
  try {
    const rest = Buffer.concat([Buffer.of(runs), code])
    writeWhole(cacheFile, Buffer.concat([checksumOf(rest), rest]))
    for (const name of readdirSync(folder))
      if (!name.startsWith(build) && statSync(join(folder, name)).mtimeMs < Date.now() - KEPT_MS)
        removeAll(join(folder, name))
  } catch {
    // Without a cache, the next start is merely slower.
  }
}

export interface LoadedCli {
  readonly cli: typeof Cli
  /** Stores what V8 has compiled so far. Only the first call counts. */
  readonly keepCode: () => void
}

export const loadCli = (): LoadedCli => {
  const filename = join(__dirname, "cli.cjs")
  const cache = readCache()
  const script = new Script(`(function(module,require,__filename){${readFileSync(filename, "utf8")}\n})`, {
    filename,
    cachedData: cache?.code,
  })
  const optimizeAsUsual = optimizeLateAtFirst()
  const bundle = { exports: {} as typeof Cli }
  script.runInThisContext()(bundle, require, filename)

  const runs = cache === undefined || script.cachedDataRejected ? 0 : cache.runs
  let isKept = runs >= RUNS_LEARNED
  const keepCode = (): void => {
    optimizeAsUsual()
    if (!isKept) writeCache({ runs: runs + 1, code: script.createCachedData() })
    isKept = true
  }
  return { cli: bundle.exports, keepCode }
}
