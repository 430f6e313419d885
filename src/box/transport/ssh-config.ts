import { execFile } from "node:child_process"
import { lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { userInfo } from "node:os"
import { dirname } from "node:path"
import * as v from "valibot"
import type { Environment } from "../../domain/caller.ts"
import { keyOf, quietly, randomId, writeWhole } from "../../fs/disk.ts"

/** Each is supplied only if the user's config does not set it. */
const DEFAULTS = { batchmode: "yes", connecttimeout: "15", serveraliveinterval: "15" }
const SHARING = { controlmaster: "auto", controlpersist: "600", controlpath: "/boxsync" }
/** With any other value there is no byte stream. A forwarded port that is taken must not end it either. */
const NEEDS = {
  remotecommand: "none",
  sessiontype: "default",
  stdinnull: "no",
  forkafterauthentication: "no",
  exitonforwardfailure: "no",
}
const FORWARDS = ["localforward", "remoteforward", "dynamicforward"]
/** How `ssh -G` shows a setting that nothing has set. It shows one that the user has turned off in the same way. */
const UNSET: ReadonlyArray<string | undefined> = [undefined, "no", "false", "none", "0"]

/** The settings that run a command or name a relative path, as `ssh -G` shows them. */
const LEANS_ON_FOLDER =
  /^((proxy|local|knownhosts)command |(identity(file|agent)|certificatefile|controlpath|\w+knownhostsfile) (.* )?(?![/~$%]|none$|SSH_AUTH_SOCK$)\S)/m

const ASK_MS = 15_000
/** An answer can also rest on what no file shows, such as DNS. */
const REMEMBERED_MS = 60_000
/** A file that changed this recently may change again within one tick of the disk's clock, and look the same. */
const SETTLED_MS = 20

const SshSettings = v.object({
  /** The values for `-o`. */
  options: v.array(v.string()),
  /** Differs when the config gives this host anything else. */
  digest: v.string(),
  master: v.optional(v.object({ socket: v.string(), isOwn: v.boolean() })),
  /** Whether ssh must run in the caller's folder. */
  needsFolder: v.optional(v.boolean()),
})
export type SshSettings = v.InferOutput<typeof SshSettings>

const RememberedSettings = v.object({
  version: v.literal(1),
  at: v.number(),
  paths: v.array(v.string()),
  stamp: v.string(),
  settings: SshSettings,
})

/** What decides ssh's answer. `target` ends in the host. */
export interface SshQuestion {
  readonly configFile: string | undefined
  readonly target: ReadonlyArray<string>
  readonly env: Environment
  /** Only `Match exec` can go by it, and such an answer is not kept. */
  readonly cwd?: string | undefined
}

interface SshAnswer {
  readonly text: string
  readonly values: ReadonlyMap<string, string>
  /** Its debug output, which names the files that it read. */
  readonly log: string
}

/** A socket's path may have about 100 bytes, which rules out the home folder and macOS's TMPDIR. */
const privateFolder = (): string | undefined =>
  quietly(() => {
    const uid = process.getuid?.()
    const folder = `/tmp/boxsync-${uid}`
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    const stats = lstatSync(folder)
    return stats.isDirectory() && stats.uid === uid && (stats.mode & 0o077) === 0 ? folder : undefined
  })

const matches = (text: string, pattern: RegExp): Array<string> =>
  Array.from(text.matchAll(pattern), ([, part = ""]) => part)

const filesRead = ({ log }: SshAnswer): Array<string> => matches(log, /Reading configuration data (.*)/g)

/** Nothing if ssh fails. Connecting will then fail as well, and show why. */
const ask = ({ configFile, target, env, cwd }: SshQuestion): Promise<SshAnswer | undefined> =>
  new Promise((resolve) => {
    const args = ["-G", "-v", ...(configFile ? ["-F", configFile] : []), ...target]
    execFile("ssh", args, { env, cwd, timeout: ASK_MS }, (error, text, log) => {
      const values = new Map(Array.from(text.matchAll(/^(\S+) (.*)$/gm), ([, name = "", value = ""]) => [name, value]))
      resolve(error ? undefined : { text, values, log })
    }).stdin?.end()
  })

/** Asks again with boxsync's values after the user's files. The first value wins, so this shows what the user turned off. */
const askWithDefaults = async (
  question: SshQuestion,
  first: SshAnswer,
  folder: string,
): Promise<SshAnswer | undefined> => {
  const { configFile } = question
  const own = filesRead(first).filter((file) =>
    configFile ? file === configFile : /\/(\.ssh\/|ssh_)config$/.test(file),
  )
  const lines = Object.entries({ ...DEFAULTS, ...SHARING }).map((pair) => pair.join(" "))
  const draft = `${folder}/${randomId()}.tmp`
  try {
    quietly(() => writeFileSync(draft, [...own.map((file) => `Include "${file}"`), ...lines, ""].join("\n")))
    return await ask({ ...question, configFile: draft })
  } finally {
    rmSync(draft, { force: true })
  }
}

const decide = (
  { target, env }: SshQuestion,
  { text, values }: SshAnswer,
  withDefaults: SshAnswer | undefined,
  folder: string | undefined,
): SshSettings => {
  const isOpen = ([name, value]: [string, string]): boolean =>
    UNSET.includes(values.get(name)) && (withDefaults === undefined || withDefaults.values.get(name) === value)
  const options = [
    ...Object.entries(DEFAULTS).filter(isOpen),
    ...Object.entries(NEEDS).filter(([name, value]) => (values.get(name) ?? value) !== value),
  ].map((pair) => pair.join("="))
  const digest = keyOf(text)

  const usersSocket = values.get("controlpath")
  if (usersSocket !== undefined) {
    // A master that does not persist lives in the ssh that began it, and the user's sessions would end with boxsync's.
    const persists = values.get("controlmaster") === "auto" && values.get("controlpersist") !== "no"
    const master = { socket: usersSocket, isOwn: false }
    return { options: persists ? options : [...options, "controlmaster=no"], digest, master }
  }
  // A master would keep the forwarded ports from the user's own ssh for as long as it lasts.
  if (folder === undefined || !Object.entries(SHARING).every(isOpen) || FORWARDS.some((name) => values.has(name)))
    return { options, digest }
  // A master forwards the agent and the display of the process that began it.
  const inherited = ["SSH_AUTH_SOCK", "DISPLAY", ...matches(text, /\$\{?(\w+)/g)].map((name) => env[name])
  const socket = `${folder}/${keyOf(target, digest, inherited)}`
  const sharing = Object.entries({ ...SHARING, controlpath: socket }).map((pair) => pair.join("="))
  return { options: [...options, ...sharing], digest, master: { socket, isOwn: true } }
}

/** The files that ssh read, and the places where a new one would count. */
const pathsBehind = ({ configFile }: SshQuestion, answer: SshAnswer): Array<string> => {
  const usual = configFile ? [] : [`${userInfo().homedir}/.ssh/config`]
  const unmatched = matches(answer.log, /include (.*) matched no files/g).map((glob) => glob.replace(/[*?[].*/, "*"))
  const included = [...filesRead(answer).filter((file) => ![configFile, ...usual].includes(file)), ...unmatched]
  const folders = included.map((path) => dirname(path.replace(/^~(?=\/)/, () => userInfo().homedir)))
  return [...new Set([...usual, ...filesRead(answer), ...folders])]
}

const changeTimes = (paths: ReadonlyArray<string>): Array<number> =>
  paths.map((path) => quietly(() => statSync(path).ctimeMs) ?? 0)

const forgetOldAnswers = (folder: string): void => {
  const files = readdirSync(folder).flatMap((name) => (name.endsWith(".json") ? `${folder}/${name}` : []))
  for (const [nth, time] of changeTimes(files).entries())
    if (time < Date.now() - REMEMBERED_MS) rmSync(files[nth] as string, { force: true })
}

/**
 * What boxsync adds to the user's config for one host. ssh is asked, and its answer is kept on disk for as long as the
 * files behind it are unchanged, so that neither a warm call nor the next command starts a program for it.
 */
export const sshSettings = async (question: SshQuestion): Promise<SshSettings> => {
  const folder = privateFolder()
  // One file for each environment, or an MCP server and a shell would each discard the other's answer.
  const file = folder && `${folder}/${keyOf(question.configFile, question.target, question.env)}.json`
  const stampOf = (paths: ReadonlyArray<string>): string => keyOf(changeTimes(paths))
  const old = file && quietly(() => v.parse(RememberedSettings, JSON.parse(readFileSync(file, "utf8"))))
  const at = Date.now()
  if (old && Math.abs(at - old.at) < REMEMBERED_MS && old.stamp === stampOf(old.paths)) return old.settings

  const answer = await ask(question)
  if (answer === undefined) return { options: Object.entries(DEFAULTS).map((pair) => pair.join("=")), digest: "" }
  const withDefaults = folder ? await askWithDefaults(question, answer, folder) : undefined
  const settings = { ...decide(question, answer, withDefaults, folder), needsFolder: LEANS_ON_FOLDER.test(answer.text) }
  // `Match exec` may answer otherwise each time.
  if (file && !answer.log.includes("Executing command"))
    quietly(() => {
      forgetOldAnswers(dirname(file))
      const paths = pathsBehind(question, answer)
      const stamp = stampOf(paths)
      if (changeTimes(paths).every((time) => time < at - SETTLED_MS))
        writeWhole(file, JSON.stringify({ version: 1, at, paths, stamp, settings }))
    })
  return settings
}
