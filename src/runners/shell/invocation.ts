// What the observer is asked to run, and with which real shell.
import { accessSync, constants, readFileSync } from "node:fs"
import { quietly, smallText } from "../../fs/disk.ts"
import type { Variables } from "../runner.ts"
import type { Settings } from "../settings.ts"
import { configuredShell } from "./packages.ts"
import { isShell, type Words } from "./programs.ts"
import { SCRIPT_SHELL_VARIABLES } from "./runner.ts"

/** An argument may have 128 kB, and the line grows as it is rewritten. */
export const MOST_LINE_BYTES = 40_000

/** Runs as `shell ...options -c line ...operands`. */
export interface Invocation {
  readonly shell: string
  readonly options: Words
  readonly line: string
  readonly operands: Words
}

export const scriptShellOf = ({ originals }: Settings, env: Variables): string =>
  SCRIPT_SHELL_VARIABLES.map((name) => originals[name]).find(Boolean) ??
  env.NPM_CONFIG_SCRIPT_SHELL ??
  configuredShell(process.cwd(), env.HOME) ??
  "/bin/sh"

/** Nothing if the script would notice that it is not read from its file. */
const scriptIn = (file: string): string | undefined => {
  const text = smallText(file)
  const isExact = text !== undefined && quietly(() => readFileSync(file).equals(Buffer.from(text)))
  return isExact && !/BASH_SOURCE|FUNCNAME|\bcaller\b|\balias\b|extglob/.test(text) ? text : undefined
}

/** Of a call of a shell, with `-c` or with a file. */
export const invocationOf = (shell: string, args: Words): Invocation | undefined => {
  const at = args.findIndex((word, nth) => !/^[-+]/.test(word) && !/^[-+][a-z]*o$/.test(args[nth - 1] ?? ""))
  const [first, ...rest] = at === -1 ? [] : args.slice(at)
  const flags = args.slice(0, at).filter((word) => word !== "--")
  if (first === undefined || flags.some((word) => word.startsWith("-") && !/^-[ceuxol]+$/.test(word))) return undefined
  const hasLine = flags.some((word) => /^-.*c/.test(word))
  const options = flags
    .map((word) => (word.startsWith("-") ? word.replace("c", "") : word))
    .filter((word) => word !== "-")
  const line = hasLine ? first : scriptIn(first)
  return line === undefined ? undefined : { shell, options, line, operands: hasLine ? rest : [first, ...rest] }
}

/** Of a command that is a shell, or a file whose first line names one. */
export const invocationThrough = ([program = "", ...args]: Words): Invocation | undefined => {
  if (isShell(program) && !program.startsWith(".")) return invocationOf(program, args)
  const isExecutable = quietly(() => accessSync(program, constants.X_OK) ?? true)
  const [, shell, option] =
    /^#! *(?:\/usr\/bin\/env +)?(\S*\b(?:ba|da)?sh)(?: +(-\w+))? *\n/.exec(smallText(program) ?? "") ?? []
  if (!isExecutable || shell === undefined || !isShell(shell)) return undefined
  return invocationOf(shell, [...(option === undefined ? [] : [option]), program, ...args])
}
