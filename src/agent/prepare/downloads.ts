// The programs that fetch and verify a tool: the box's npm for a package manager, and else a version manager.
import { execFile } from "node:child_process"
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { MB } from "../../domain/limits.ts"
import { valueAt } from "../../ecosystems/ecosystem.ts"
import type { ToolWish } from "../../ecosystems/wishes.ts"
import { quietly } from "../../fs/disk.ts"
import { findProgram, ownEnvironment } from "../exec/environment.ts"

/** The mise that a box without one gets, from its maker's package on npm. */
export const MISE_VERSION = "2026.9.15"

const LONGEST_MS = 15 * 60_000
const SILENCE_MS = 15_000
const MOST_REASON_CHARS = 400

export interface Download {
  /** An empty folder that gets all of it. */
  readonly folder: string
  readonly env: Readonly<Record<string, string>> & { readonly PATH: string }
  readonly signal: AbortSignal
}

/** Gives the folders in which the tool's programs may be, or rejects with the reason. */
export type Source = (download: Download) => Promise<Array<string>>

const reasonIn = (stderr: string): string =>
  stderr
    .split("\n")
    .filter((line) => /\berr/i.test(line) && !/ log | WARN |^mise ✗|--verbose|Version:|Location:/.test(line))
    .map((line) => line.replace(/^(npm error|mise ERROR|error:) */, "").trim())
    .join(" ")
    .slice(0, MOST_REASON_CHARS)

const run = (program: string, words: ReadonlyArray<string>, download: Download, more: object = {}): Promise<string> =>
  new Promise((resolve, reject) => {
    const { folder: cwd, signal } = download
    const env = { ...ownEnvironment(), ...download.env, NO_COLOR: "1", RUST_BACKTRACE: "0", ...more }
    execFile(program, words, { cwd, env, signal, timeout: LONGEST_MS, maxBuffer: 16 * MB }, (error, stdout, stderr) => {
      if (error === null) return resolve(stdout.trim())
      const reason =
        error.code === "ENOENT" ? `the box has no ${program}` : reasonIn(stderr) || stderr.slice(-MOST_REASON_CHARS)
      reject(new Error(reason.trim() || error.message))
    }).stdin?.end()
  })

const foldersIn = (folder: string, inner: string): Array<string> =>
  (quietly(() => readdirSync(folder)) ?? []).sort().map((name) => `${folder}/${name}/${inner}`)

/** No package's script is run. `sha512` is a hash that the project has pinned, beside the registry's own. */
export const fromNpm =
  (name: string, spec: string, sha512?: string): Source =>
  async (download) => {
    const { folder } = download
    writeFileSync(`${folder}/package.json`, "{}")
    const quiet = [
      "--loglevel=error",
      "--no-audit",
      "--no-fund",
      "--no-update-notifier",
      "--fetch-retries=0",
      `--fetch-timeout=${SILENCE_MS}`,
    ]
    const whole = ["--ignore-scripts", "--include=optional", "--package-lock", "--bin-links", "--no-global"]
    await run("npm", ["install", "--prefix", folder, ...quiet, ...whole, `${name}@${spec}`], download)
    const lock = JSON.parse(readFileSync(`${folder}/package-lock.json`, "utf8"))
    const integrity = valueAt(lock, "packages", `node_modules/${name}`, "integrity")
    if (sha512 !== undefined && integrity !== `sha512-${Buffer.from(sha512, "hex").toString("base64")}`)
      throw new Error("the registry's package does not have the hash that packageManager gives")
    // Bun's script would move its program out of the platform's package.
    const bun = foldersIn(`${folder}/node_modules/@oven`, "bin")
    for (const bin of bun) quietly(() => symlinkSync("bun", `${bin}/bunx`))
    return [...bun, `${folder}/node_modules/.bin`]
  }

const fromRustup =
  (spec: string): Source =>
  async (download) => {
    await run("rustup", ["toolchain", "install", "--no-self-update", spec], download, { RUSTUP_HOME: download.folder })
    return foldersIn(`${download.folder}/toolchains`, "bin")
  }

/** From version 1.21, Go fetches another Go through the box's module proxy. */
const fromGo =
  (spec: string): Source =>
  async (download) => [`${await run("go", ["env", "GOROOT"], download, { GOTOOLCHAIN: `go${spec}` })}/bin`]

const fromMise =
  (tool: string, findMise: () => Promise<string>): Source =>
  async (download) => {
    const { folder } = download
    const { NVM_NODEJS_ORG_MIRROR, NODEJS_ORG_MIRROR, MISE_NODE_MIRROR_URL } = {
      ...process.env,
      ...download.env,
    } as NodeJS.ProcessEnv
    const env = {
      ...Object.fromEntries(
        ["DATA", "CACHE", "STATE"].map((kind) => [`MISE_${kind}_DIR`, `${folder}/${kind.toLowerCase()}`]),
      ),
      MISE_RUSTUP_HOME: folder,
      MISE_CARGO_HOME: `${folder}/cargo`,
      MISE_CEILING_PATHS: folder,
      MISE_NODE_MIRROR_URL: MISE_NODE_MIRROR_URL ?? NVM_NODEJS_ORG_MIRROR ?? NODEJS_ORG_MIRROR,
      MISE_NODE_COMPILE: "false",
      MISE_NODE_NPM_SHIM: "false",
      MISE_PYTHON_COMPILE: "false",
      MISE_HTTP_RETRIES: "0",
      MISE_HTTP_TIMEOUT: `${SILENCE_MS}ms`,
      MISE_USE_VERSIONS_HOST_TRACK: "false",
      MISE_DISABLE_UPDATE_WARNING: "true",
    }
    const mise = await findMise()
    await run(mise, ["install", tool], download, env)
    const bins = await run(mise, ["bin-paths", tool], download, env)
    return [...foldersIn(`${folder}/toolchains`, "bin"), ...bins.split("\n")]
  }

/** The package on npm that has a package manager at some version, if this is one. */
export const packageOf = ({ name, spec }: ToolWish): string | undefined => {
  if (name === "yarn") return /^(0|1|latest)\b/.test(spec) ? name : "@yarnpkg/cli-dist"
  return ["npm", "pnpm", "bun"].includes(name) ? name : undefined
}

/** The ways to get a tool, the best first. */
export const sourcesOf = (wish: ToolWish, path: string, findMise: () => Promise<string>): Array<Source> => {
  const { name, spec, sha512 } = wish
  const has = (program: string): boolean => findProgram(program, path, "/") !== undefined
  const onNpm = packageOf(wish)
  // The hash that is pinned for Yarn 2 and later is that of one file, and not of its package.
  if (onNpm !== undefined) return [fromNpm(onNpm, spec, onNpm === name ? sha512 : undefined)]
  if (name === "rust" && has("rustup")) return [fromRustup(spec)]
  return [...(name === "go" && has("go") ? [fromGo(spec)] : []), fromMise(`${name}@${spec}`, findMise)]
}
