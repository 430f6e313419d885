// What a login shell puts on PATH. Asking takes as long as the user's profile does, so the answer is kept on the box.
import { spawn } from "node:child_process"
import { readFileSync, rmSync, statSync } from "node:fs"
import { homedir } from "node:os"
import * as v from "valibot"
import { STATE_FOLDER } from "../../domain/path.ts"
import { shellLine } from "../../domain/text.ts"
import { keyOf, quietly, randomId, writeWhole } from "../../fs/disk.ts"
import { signal } from "../../fs/processes.ts"
import { accountShell } from "../runtime.ts"

const PATIENCE_MS = 3000
/** A profile may read files that are not watched here. */
const KEPT_MS = 3600_000
const MOST_HELD_CHARS = 256 * 1024

/** The usual profiles, and the folders that they add only if those exist. */
const WATCHED_IN_HOME = [
  ...[".profile", ".bash_profile", ".bash_login", ".bashrc", ".zshenv", ".zprofile", ".zlogin"],
  ...[".config/fish/config.fish", ".config/fish/conf.d", ".local/bin", "bin"],
]
const WATCHED = ["/etc/profile", "/etc/profile.d", "/etc/zprofile", "/etc/zsh/zprofile", "/etc/paths.d"]

const LoginPath = v.object({ version: v.literal(1), key: v.string(), askedAt: v.number(), path: v.string() })
type LoginPath = v.InferOutput<typeof LoginPath>

/** For a root that cannot be written, and for commands that start together. */
let latest: { readonly key: string; readonly answer: Promise<LoginPath> } | undefined

const fileIn = (root: string): string => `${root}/${STATE_FOLDER}/login-path/${process.getuid?.()}.json`

const loginShell = (): string => {
  const shell = process.env.SHELL || quietly(accountShell)
  return shell && !/\/(nologin|false)$/.test(shell) ? shell : "/bin/sh"
}

/** Empty if the shell gives no answer in time. */
const ask = (shell: string, env: NodeJS.ProcessEnv): Promise<string> =>
  new Promise((resolve) => {
    const mark = randomId()
    // Through sh, since fish has another syntax. Also as input, which a shell that the profile execs will read.
    const line = `exec ${shellLine(["/bin/sh", "-c", 'printf "<%s>%s</%s>" "$0" "$PATH" "$0"', mark])}\n`
    const child = spawn(shell, ["-l", "-c", line], { env, cwd: "/", detached: true, stdio: ["pipe", "pipe", "ignore"] })
    const answerIn = new RegExp(`<${mark}>(.*)</${mark}>`, "s")
    let heard = ""
    let hasExited = false
    const finish = (): void => {
      clearTimeout(timer)
      child.stdout.destroy()
      resolve(answerIn.exec(heard)?.[1] ?? "")
    }
    // The output's end cannot be awaited: a daemon that the profile starts may keep it open.
    const finishIfAnswered = (): void => void (hasExited && answerIn.test(heard) && finish())
    const timer = setTimeout(() => {
      if (!hasExited && child.pid !== undefined) signal(-child.pid, "SIGKILL")
      finish()
    }, PATIENCE_MS)
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      heard = (heard + text).slice(-MOST_HELD_CHARS)
      finishIfAnswered()
    })
    child.on("error", finish).on("close", finish)
    child.on("exit", () => {
      hasExited = true
      finishIfAnswered()
    })
    child.stdin.on("error", () => {}).end(line)
  })

const isFresh = (known: LoginPath, key: string): boolean =>
  known.key === key && Math.abs(Date.now() - known.askedAt) < KEPT_MS

const find = async (root: string, key: string, env: NodeJS.ProcessEnv): Promise<LoginPath> => {
  const stored = quietly(() => v.parse(LoginPath, JSON.parse(readFileSync(fileIn(root), "utf8"))))
  if (stored !== undefined && isFresh(stored, key)) return stored
  const path = await ask(loginShell(), env).catch(() => "")
  const answer: LoginPath = { version: 1, key, askedAt: Date.now(), path }
  quietly(() => writeWhole(fileIn(root), JSON.stringify(answer)))
  return answer
}

/** The absolute folders on the PATH of a login shell that starts from `env`. */
export const loginFolders = async (root: string, env: NodeJS.ProcessEnv): Promise<Array<string>> => {
  const home = quietly(homedir)
  const watched = [...WATCHED, ...WATCHED_IN_HOME.map((name) => `${home}/${name}`)]
  const times = watched.map((path) => quietly(() => statSync(path, { throwIfNoEntry: false })?.ctimeMs))
  const key = keyOf(home, env.SHELL, env.PATH, times)
  if (latest?.key !== key || !isFresh(await latest.answer, key)) latest = { key, answer: find(root, key, env) }
  const { path } = await (latest?.answer ?? find(root, key, env))
  return path.split(":").filter((folder) => folder.startsWith("/"))
}

export const forgetLoginPath = (root: string): void => {
  latest = undefined
  quietly(() => rmSync(fileIn(root)))
}
