// A small program of its own that brings up the agent on a box.
//   node boot.cjs CODE DIGEST ROOT                          runs the agent beside it, with its compiled code kept in CODE
//   node -e <this> FOLDER KIT_BYTES NODES NODE DIGEST ROOT  reads the agent from stdin, installs it and runs it
import { createHash } from "node:crypto"
import { readdirSync, readFileSync, statSync } from "node:fs"
import { dirname, join } from "node:path"
import { compileFunction } from "node:vm"
import { brotliDecompressSync } from "node:zlib"
import { removeAll, writeWhole } from "../fs/disk.ts"
import { BOOT_MARKER, type Kit } from "../wire/install.ts"
import { compileCached } from "./code-cache.ts"

/** Clients of several versions may share a box. One whose version was cleared away installs it again. */
const VERSIONS_KEPT = 4

const verified = (source: string): string => {
  if (createHash("sha1").update(source).digest("hex") === process.argv.at(-2)) return source
  process.stderr.write("boxsync's agent is damaged.\n")
  return process.exit(1)
}

const runInstalled = (): void => {
  const [folder = "", digest = ""] = process.argv.slice(-3)
  const file = join(__dirname, "agent.cjs")
  const source = `(require)=>{${verified(readFileSync(file, "utf8"))}\n}`
  compileCached(source, file, folder, digest).runInThisContext()(require)
}

const receive = (size: number): Promise<Buffer> =>
  new Promise((resolve) => {
    const chunks: Array<Buffer> = []
    let missing = size
    const onData = (chunk: Buffer): void => {
      chunks.push(chunk)
      missing -= chunk.length
      if (missing > 0) return
      process.stdin.pause().off("data", onData)
      resolve(Buffer.concat(chunks))
    }
    process.stdin.on("data", onData)
    process.stdout.write(`${BOOT_MARKER}\n`)
  })

const clearOldVersions = (parent: string): void => {
  const versions = readdirSync(parent).map((name) => ({ name, at: statSync(join(parent, name)).mtimeMs }))
  for (const { name } of versions.sort((a, b) => b.at - a.at).slice(VERSIONS_KEPT)) removeAll(join(parent, name))
}

const install = async (boot: string): Promise<void> => {
  const [folder = "", size, nodes, node] = process.argv.slice(1)
  const kit: Kit = JSON.parse(brotliDecompressSync(await receive(Number(size))).toString())
  // `start` comes last, so an install that is cut short counts as none.
  const files = { "agent.cjs": verified(kit.agent), "boot.cjs": boot, nodes: `${nodes}\n${node}\n`, start: kit.start }
  try {
    for (const [name, text] of Object.entries(files)) writeWhole(join(folder, name), text, 0o644)
    clearOldVersions(dirname(folder))
  } catch {
    // On a full or read-only disk the agent runs from memory, and reports the cause when it has to write.
  }
  compileFunction(kit.agent, ["require"], { filename: join(folder, "agent.cjs") })(require)
}

// A wrapper around Node may put flags of its own first. The script is taken out, so that no child inherits it.
const evalAt = process.execArgv.indexOf("-e")
if (evalAt >= 0) install(process.execArgv.splice(evalAt)[1] ?? "")
else runInstalled()
