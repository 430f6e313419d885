// What a program on the box says of its version in one tree. Asking takes longer than a whole warm call, so the
// answers are kept for as long as nothing changes that they can depend on.
import { execFile } from "node:child_process"
import { readFileSync, realpathSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { basename } from "node:path"
import { foldersOf, type RelPath, STATE_FOLDER, TOP, under } from "../../domain/path.ts"
import { keyOf, quietly, writeWhole } from "../../fs/disk.ts"
import { findProgram, ownEnvironment } from "../exec/environment.ts"
import type { StepTree } from "./tree.ts"

const PATIENCE_MS = 15_000
const MOST_ANSWERS = 300
const MOST_CHARS = 200
const LARGEST_SCRIPT = 64 * 1024

/** Where a program is asked. */
export interface ProgramPlace {
  readonly root: string
  readonly tree: StepTree
  readonly dir: RelPath
  /** The variables that a command has there besides the agent's own. */
  readonly env: Readonly<Record<string, string>> & { readonly PATH: string }
}

/** A shim for one of these belongs to a version manager, which goes by the files in the folder and those above it. */
const MANAGED = /^(node|npm|npx|pnpm|yarn|bun|python3?|pip3?|uv|poetry|cc|go|rustc|cargo|java|ruby)$/
/** These programs can hand over to another version of themselves. */
const SWITCHING = /^(go|rustc|cargo)$/
const MANAGERS_VARIABLE = /VERSION|TOOLCHAIN|^(MISE|ASDF|VOLTA|RUSTUP)_/
const MANAGERS_DEFAULTS = [
  ...[".tool-versions", ".config/mise/config.toml", ".volta/tools/user/platform.json", ".rustup/settings.toml"],
  ...[".pyenv/version", ".nodenv/version", ".rbenv/version", ".jenv/version", ".config/go/env"],
]

/** A question must download nothing, and run no package manager that lies in the project. */
const ONLY_ANSWER = {
  COREPACK_ENABLE_NETWORK: "0",
  COREPACK_ENABLE_AUTO_PIN: "0",
  GOPROXY: "off",
  MISE_AUTO_INSTALL: "0",
  MISE_DISABLE_UPDATE_WARNING: "true",
  MISE_OFFLINE: "true",
  RUSTUP_AUTO_INSTALL: "0",
  YARN_IGNORE_PATH: "1",
  npm_config_manage_package_manager_versions: "false",
  pnpm_config_pm_on_fail: "ignore",
}

export const fileStampOf = (file: string): string | undefined =>
  quietly(() => {
    const { size, mtimeMs } = statSync(file)
    return `${realpathSync.native(file)} ${size} ${mtimeMs}`
  })

export const homeStampsOf = (paths: ReadonlyArray<string>): Array<string | undefined> =>
  paths.map((path) => fileStampOf(`${quietly(homedir)}/${path}`))

/** A shim is a program of another name, or a script that passes its arguments on. No other script is run to ask it. */
const isShim = (file: string): boolean =>
  quietly(() => {
    if (SWITCHING.test(basename(file)) || !basename(realpathSync.native(file)).includes(basename(file))) return true
    return statSync(file).size <= LARGEST_SCRIPT && /^#!.*(\$\{?[@*]|corepack)/s.test(readFileSync(file, "latin1"))
  }) ?? false

/** The first lines that a program prints of its version. Nothing if it fails. */
export const askVersion = (file: string, cwd: string, env: NodeJS.ProcessEnv): Promise<string | undefined> =>
  new Promise((resolve) => {
    const question = basename(file) === "go" ? "version" : "--version"
    const options = { cwd, env: { ...ownEnvironment(), ...env, ...ONLY_ANSWER, PWD: cwd }, timeout: PATIENCE_MS }
    execFile(file, [question], { ...options, killSignal: "SIGKILL" }, (error, stdout, stderr) =>
      resolve(error ? undefined : (stdout.trim() || stderr.trim()).replaceAll(cwd, ".").slice(0, MOST_CHARS)),
    ).stdin?.end()
  })

const answersFile = (root: string): string => `${root}/${STATE_FOLDER}/tools/answers-1.json`

const readAnswers = (root: string): Map<string, string> =>
  quietly(() => new Map<string, string>(JSON.parse(readFileSync(answersFile(root), "utf8")))) ?? new Map()

/** All that a version manager chooses by. */
const choiceIn = async ({ tree, dir, env }: ProgramPlace): Promise<unknown> => [
  dir,
  env,
  Object.entries(process.env).filter(([name]) => MANAGERS_VARIABLE.test(name)),
  homeStampsOf(MANAGERS_DEFAULTS),
  await Promise.all([...new Set([TOP, ...foldersOf(dir), dir])].map((folder) => tree.digestOfSettingsIn(folder))),
]

export const versionOf = async (file: string, place: ProgramPlace): Promise<string | undefined> => {
  const { root, tree, dir, env } = place
  const ask = (): Promise<string | undefined> => askVersion(file, under(tree.folder, dir), env)
  const canChoose = isShim(file) || /\/(pnpm|yarn)$/.test(file)
  if (canChoose && !MANAGED.test(basename(file))) return ask()
  const key = keyOf(fileStampOf(file), file, canChoose && (await choiceIn(place)))
  const known = readAnswers(root).get(key)
  const answer = known ?? (await ask())
  if (known === undefined && answer !== undefined)
    quietly(() =>
      writeWhole(answersFile(root), JSON.stringify([...readAnswers(root), [key, answer]].slice(-MOST_ANSWERS))),
    )
  return answer
}

/** The program of this name on the `PATH`, unless it is one of the tree's own. */
export const programOn = (name: string, { tree, env }: ProgramPlace): string | undefined => {
  const folders = env.PATH.split(":").filter((one) => one.startsWith("/") && !one.startsWith(`${tree.folder}/`))
  return folders.length === 0 ? undefined : findProgram(name, folders.join(":"), "/")
}

/** Changes when a name comes to mean another program. A file stands for itself, and a shim is asked if `mayAsk`. */
export const identityOf = async (name: string, place: ProgramPlace, mayAsk: boolean): Promise<unknown> => {
  const file = programOn(name, place)
  return file && [fileStampOf(file), mayAsk && isShim(file) && (await versionOf(file, place))]
}
