import { dirname, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import type { GitError } from "../domain/errors.ts"
import { userHome } from "../fs/home.ts"
import type { GitRunner } from "./process.ts"
import { recordsOf } from "./records.ts"

interface ConfigLine {
  /** In lower case, but for the middle part of a key that has three. */
  readonly key: string
  readonly value: string
  /** The file that sets it, absolute or counted from the top of the working tree. */
  readonly file: string | undefined
}

export class GitSettings {
  private readonly values: ReadonlyMap<string, string>

  constructor(readonly all: ReadonlyArray<ConfigLine>) {
    this.values = new Map(all.map(({ key, value }) => [key, value]))
  }

  get(key: string): string | undefined {
    return this.values.get(key)
  }

  isOn(key: string, usual = false): boolean {
    const value = this.get(key)
    return value === undefined ? usual : /^(true|yes|on|[1-9]\d*)$/i.test(value)
  }

  matching(keys: RegExp): Array<[string, string]> {
    return [...this.values].filter(([key]) => keys.test(key))
  }
}

export const readSettings = (git: GitRunner, folder: string): Effect.Effect<GitSettings, GitError> =>
  Effect.map(git.run(folder, ["config", "--list", "--show-origin", "-z"]), ({ stdout }) => {
    const records = recordsOf(stdout)
    const all: Array<ConfigLine> = []
    for (let at = 0; at + 1 < records.length; at += 2) {
      const [key, ...lines] = (records[at + 1] as string).split("\n") as [string, ...Array<string>]
      const file = /^file:(.*)/s.exec(records[at] as string)?.[1]
      all.push({ key, value: lines.length === 0 ? "true" : lines.join("\n"), file })
    }
    return new GitSettings(all)
  })

/** Git before 2.42 cannot be asked, and is nearly always a distribution's, which looks in /etc. */
export const findSystemAttributes = (git: GitRunner, folder: string): Effect.Effect<string, GitError> =>
  Effect.map(
    git.run(folder, ["var", "GIT_ATTR_SYSTEM"], { answers: [1, 128, 129] }),
    ({ stdout }) => stdout.toString().trimEnd() || "/etc/gitattributes",
  )

export const userGitFile = ({ caller: { env } }: GitRunner, name: string): string =>
  join(env.XDG_CONFIG_HOME || join(userHome(env), ".config"), "git", name)

const OPTIONAL = /^:\(optional\)/
const EXPANDED = /^(~|%\(prefix\)\/)/

/** Where a setting's path leads, whether or not a file is there. Git cannot read a path that it cannot expand. */
const expandPath = (git: GitRunner, from: string, value: string): Effect.Effect<Array<string>, GitError> => {
  const path = value.replace(OPTIONAL, "").replace(/^~(?=\/)/, () => userHome(git.caller.env))
  if (!EXPANDED.test(path)) return Effect.succeed(path === "" ? [] : [resolve(from, path)])
  const asking = git.run(from, ["config", "-z", "--path", "--get", "boxsync.path"], {
    config: [`boxsync.path=${path}`],
    answers: [128],
  })
  return Effect.map(asking, ({ stdout }) => recordsOf(stdout).map((expanded) => resolve(from, expanded)))
}

/**
 * Every file outside the working tree that git may read, also those that are absent or overridden now. They tell when
 * to ask git again. Which of them counts is left to git.
 */
export interface OuterFiles {
  readonly settings: ReadonlyArray<string>
  readonly ignores: ReadonlyArray<string>
  readonly attributes: ReadonlyArray<string>
}

export const findOuterFiles = (
  git: GitRunner,
  { top, gitDir, commonDir }: Readonly<Record<"top" | "gitDir" | "commonDir", string>>,
  config: GitSettings,
  systemAttributes: string,
): Effect.Effect<OuterFiles, GitError> =>
  Effect.gen(function* () {
    const { env } = git.caller
    const namedBy = (keys: RegExp, from = (_: ConfigLine): string => top): Effect.Effect<Array<string>, GitError> =>
      Effect.forEach(
        config.all.filter(({ key }) => keys.test(key)),
        (setting) => expandPath(git, from(setting), setting.value),
      ).pipe(Effect.map((paths) => paths.flat()))
    const settings = [
      ...new Set(config.all.flatMap(({ file }) => file ?? [])),
      ...(yield* namedBy(/^include(if\..*)?\.path$/s, ({ file }) => (file ? dirname(resolve(top, file)) : top))),
      ...(config.matching(/^includeif\.onbranch:/).length > 0 ? [join(gitDir, "HEAD"), join(gitDir, "reftable/")] : []),
      env.GIT_CONFIG_SYSTEM ?? join(dirname(systemAttributes), "gitconfig"),
      env.GIT_CONFIG_GLOBAL ?? join(userHome(env), ".gitconfig"),
      userGitFile(git, "config"),
      join(commonDir, "config"),
      join(gitDir, "config.worktree"),
    ]
    const ignores = [userGitFile(git, "ignore"), ...(yield* namedBy(/^core\.excludesfile$/))]
    const attributes = [systemAttributes, userGitFile(git, "attributes"), ...(yield* namedBy(/^core\.attributesfile$/))]
    return {
      settings: settings.map((file) => (file.startsWith("/") ? file : resolve(top, file))),
      ignores: [...ignores, join(commonDir, "info/exclude")],
      attributes: [...attributes, join(commonDir, "info/attributes")],
    }
  })

/** Git counts these two paths from the top of the working tree, so in a scratch one they must be made absolute. */
export const anchoredPaths = (config: GitSettings, top: string): Array<string> =>
  config.matching(/^core\.(excludes|attributes)file$/).flatMap(([key, value]) => {
    const path = value.replace(OPTIONAL, "")
    return path === "" || EXPANDED.test(path) ? [] : `${key}=${value.slice(0, -path.length)}${resolve(top, path)}`
  })

/** Turns off the hooks in the hooks folder, and those that settings define, as they can since git 2.54. */
export const withoutHooks = (config: GitSettings): Array<string> => [
  "core.hooksPath=/dev/null",
  ...config.matching(/^hook\..+\.event$/s).map(([key]) => `${key}=`),
]
