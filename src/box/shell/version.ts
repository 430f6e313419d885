import { createHash } from "node:crypto"
import { readFileSync } from "node:fs"
import { createRequire } from "node:module"
import { dirname, join } from "node:path"
import { brotliCompressSync, constants } from "node:zlib"
import { BoxError } from "../../domain/errors.ts"
import { keyOf } from "../../fs/disk.ts"
import type { Kit } from "../../wire/install.ts"
import { installOnRuntimeScript, installScript, installWords, startScript } from "./scripts.ts"

interface PackagedAgent {
  readonly agent: Buffer
  readonly digest: string
  /** The program that starts it. */
  readonly bootFile: string
}

/** The bundled program that runs on every box. */
export const packagedAgent = (): PackagedAgent => {
  const file = createRequire(import.meta.url).resolve("#agent")
  const agent = readFileSync(file)
  return { agent, digest: createHash("sha1").update(agent).digest("hex"), bootFile: join(dirname(file), "boot.cjs") }
}

export const unreadableAgent = (cause: unknown): BoxError =>
  new BoxError({ reason: "unreachable", message: "boxsync cannot read its agent. Install it again.", cause })

/** This client's agent, as it is installed on a box. */
export interface AgentVersion {
  /** Its folder's name, which follows from everything that is installed there. */
  readonly name: string
  readonly installer: () => { readonly script: string; readonly scriptOnRuntime: string; readonly kit: Buffer }
}

export const agentVersion = (node: string | undefined): AgentVersion => {
  const { agent, digest, bootFile } = packagedAgent()
  const boot = readFileSync(bootFile, "utf8")
  const start = startScript(node, digest)
  return {
    name: keyOf(boot, start).slice(0, 12),
    installer: () => {
      const json = JSON.stringify({ agent: agent.toString(), start } satisfies Kit)
      const kit = brotliCompressSync(json, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } })
      const words = installWords(digest, boot, kit.length)
      return { script: installScript(node, words), scriptOnRuntime: installOnRuntimeScript(words), kit }
    },
  }
}
