// What cargo would start each test binary with, and what it says when the code does not compile.
import { homedir } from "node:os"
import { dirname, join, resolve } from "node:path"
import { parse } from "smol-toml"
import type { Variables } from "../runner.ts"
import { answerOf } from "../wrapped/child.ts"
import { faultOf, type Place, sourceOf } from "../wrapped/source.ts"
import type { ToolRun } from "../wrapped/tool.ts"

export interface CargoSetup {
  /** The variable that names the runner for the target. */
  readonly variable: string
  /** The words of the user's own runner. */
  readonly runner: ReadonlyArray<string>
  readonly rustdoc: string | undefined
  readonly minor: number
}

interface Config {
  /** What its relative paths count from. */
  readonly base: string
  readonly build?: { readonly target?: string | Array<string>; readonly rustdoc?: string }
  readonly target?: Readonly<Record<string, { readonly runner?: string | Array<string> }>>
  readonly include?: unknown
}

const OLDEST_MINOR = 65
const MOST_COMPLAINTS = 50

export const upwardFrom = (folder: string): Array<string> => [
  folder,
  ...(folder === "/" ? [] : upwardFrom(dirname(folder))),
]

export const valuesOf = (args: ReadonlyArray<string>, flag: string): Array<string> =>
  args.flatMap((arg, at) =>
    arg === flag ? [args[at + 1] ?? ""] : arg.startsWith(`${flag}=`) ? [arg.slice(flag.length + 1)] : [],
  )

/** The one that counts most comes first. */
const configsIn = (env: Variables): Array<Config> =>
  [
    ...upwardFrom(process.cwd()).map((folder) => join(folder, ".cargo")),
    env.CARGO_HOME ?? join(homedir(), ".cargo"),
  ].map((folder) => ({
    ...parse(sourceOf(join(folder, "config")) || sourceOf(join(folder, "config.toml"))),
    base: dirname(folder),
  }))

const programIn = (base: string, program: string): string => (program.includes("/") ? resolve(base, program) : program)

const runnerIn = (base: string, runner: string | Array<string> = []): Array<string> =>
  (typeof runner === "string" ? runner.split(/\s+/).filter(Boolean) : runner).map((word, at) =>
    at === 0 ? programIn(base, word) : word,
  )

const read = ([cargo = "", ...args]: ReadonlyArray<string>, env: Variables): CargoSetup | undefined => {
  const own = args.includes("--") ? args.slice(0, args.indexOf("--")) : args
  const about = answerOf([cargo, ...own.slice(0, 1).filter((word) => word.startsWith("+")), "-vV"], env) ?? ""
  const minor = Number(/^release: 1\.(\d+)/m.exec(about)?.[1] ?? 0)
  const configs = configsIn(env)
  const host = /^host: (\S+)/m.exec(about)?.[1]
  const asked = valuesOf(own, "--target")
  const standing = env.CARGO_BUILD_TARGET ?? configs.find(({ build }) => build?.target)?.build?.target ?? host
  const [target, ...more] = asked.length > 0 ? asked : [standing].flat()
  if (minor < OLDEST_MINOR || target === undefined || more.length > 0) return undefined

  const variable = `CARGO_TARGET_${target.toUpperCase().replace(/[-.]/g, "_")}_RUNNER`
  const config = configs.find((each) => each.target?.[target]?.runner !== undefined)
  const runner = env[variable]
    ? runnerIn(process.cwd(), env[variable])
    : runnerIn(config?.base ?? "", config?.target?.[target]?.runner)
  // Only cargo can tell whether such a runner is for this target.
  const hasConditionalRunner = configs.some(
    (each) =>
      each.include !== undefined ||
      Object.entries(each.target ?? {}).some(([name, { runner }]) => name.startsWith("cfg(") && runner),
  )
  const isSetByFlag = valuesOf(own, "--config").some((value) => /runner|target|rustdoc\b|\.toml$/.test(value))
  const isForeign = target.split("-")[0] !== host?.split("-")[0] || target.includes("-windows-")
  if (isSetByFlag || (runner.length === 0 && (hasConditionalRunner || isForeign))) return undefined
  const documented = configs.find(({ build }) => build?.rustdoc)
  const rustdoc =
    env.RUSTDOC ??
    env.CARGO_BUILD_RUSTDOC ??
    (documented && programIn(documented.base, documented.build?.rustdoc ?? ""))
  return { variable, runner, rustdoc, minor }
}

/** Nothing where a wrapper might take the place of a runner that the tests need. */
export const setupOf = (words: ReadonlyArray<string>, env: Variables): CargoSetup | undefined => {
  try {
    return read(words, env)
  } catch {
    return undefined
  }
}

export class Builds {
  private readonly failed = new Set<string>()
  private readonly messages: Array<string> = []
  private readonly places: Array<Place> = []
  private isInError = false

  /** Whatever cargo has called an error. */
  get lastWords(): string {
    return this.messages.join("\n")
  }

  read(line: string): void {
    const crate = /^error: (?:could not compile|failed to run custom build command for) `([^` ]+)/.exec(line)?.[1]
    const [, shortFile, shortLine, message] = /^(?:(\S+\.rs):(\d+):\d+: )?(error(?:\[E\d+\])?: .*)/.exec(line) ?? []
    const [, file = shortFile, at = shortLine] = (this.isInError && /^ +--> (.+\.rs):(\d+):\d+/.exec(line)) || []
    this.isInError = crate === undefined && message !== undefined && this.messages.length < MOST_COMPLAINTS
    if (crate !== undefined) this.failed.add(crate)
    if (this.isInError) this.messages.push(message ?? "")
    // The compiler's paths count from the workspace's folder.
    const found =
      file &&
      upwardFrom(process.cwd())
        .map((folder) => resolve(folder, file))
        .find(sourceOf)
    if (found && this.places.length < MOST_COMPLAINTS) this.places.push({ file: found, line: Number(at) })
  }

  /** Whether any crate failed. Cargo then runs no test at all. */
  report({ report }: ToolRun): boolean {
    const fault = faultOf(this.lastWords || "It did not compile", this.places)
    for (const scope of this.failed) report({ type: "error", scope, how: "did not compile", fault, stopsTests: true })
    if (this.failed.size > 0) report({ type: "gap", why: "the code did not compile" })
    return this.failed.size > 0
  }
}
