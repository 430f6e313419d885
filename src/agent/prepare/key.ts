// A step's key: all that decides its output.
import { createHash } from "node:crypto"
import { isExecutable, LINK } from "../../domain/entry.ts"
import { foldersOf } from "../../domain/path.ts"
import type { Tree } from "../../domain/tree.ts"
import { INSTALL_SETTINGS_IN_HOME } from "../../ecosystems/all.ts"
import { fileStampOf, homeStampsOf, identityOf, type ProgramPlace } from "./programs.ts"
import type { PlacedStep } from "./step.ts"

/** A script's own line does not name the tools that it calls. */
const USUAL_TOOLS = ["node", "python3", "cc", "go", "rustc", "java"]
const C_LIBRARIES = [
  "/lib64/ld-linux-x86-64.so.2",
  "/lib/ld-linux-aarch64.so.1",
  "/lib/ld-musl-x86_64.so.1",
  "/lib/ld-musl-aarch64.so.1",
]

/** Matches the first word of each command, after any variables. */
const COMMAND_WORD = /(?:^|[;&|(`\n]|\b(?:exec|env|then|else|do) )\s*(?:\w+=\S* +)*([\w.+-]+)(?![^\s;&|)`])/g

/** A digest of the programs that a step may run, as they are in one tree. */
export const toolsOfStep = async ({ cmd, installer }: PlacedStep, shell = "", place: ProgramPlace): Promise<string> => {
  const started = new Set([...USUAL_TOOLS, ...[...cmd.matchAll(COMMAND_WORD)].map(([, name]) => name as string)])
  const words = `${shell} ${cmd}`.split(/[\s;&|()`"']+/).filter((word) => /^\w[\w.+-]*$/.test(word))
  const names = [...new Set([...started, ...words])]
  const programs = await Promise.all(names.map((name) => identityOf(name, place, started.has(name))))
  const settings = installer && homeStampsOf(INSTALL_SETTINGS_IN_HOME)
  return JSON.stringify([process.platform, process.arch, C_LIBRARIES.map(fileStampOf), programs, settings])
}

/** `around` has the shell, the tools and the key of the step before. */
export const keyOfStep = (step: PlacedStep, inputs: Tree, around: unknown, place: ProgramPlace): string => {
  const { dir, cmd, out, env } = step
  // Yarn's map of packages finds its global cache by a relative path.
  const depth = step.installer?.name === "yarn" ? foldersOf(place.tree.place).length : undefined
  const lines = [JSON.stringify([dir, cmd, out, env, around, depth])]
  inputs.forEach(
    (entry, path) => void lines.push(path, entry.hash + (entry.mode === LINK ? "l" : isExecutable(entry) ? "x" : "")),
  )
  return createHash("sha256").update(lines.join("\0")).digest("hex").slice(0, 32)
}
