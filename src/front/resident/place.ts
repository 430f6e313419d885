// Whether a command is handed to a resident process, and to which. Every command loads this, so it imports little.
import { existsSync, readFileSync, readlinkSync, statSync } from "node:fs"
import { getPriority, hostname } from "node:os"
import { delimiter, isAbsolute, join } from "node:path"
import type { Environment } from "../../domain/caller.ts"
import { findHome } from "../../fs/home.ts"
import { ownWords } from "../cli/invocation.ts"

/** The hash of all bundles, which the build fills in. */
declare const BUILD_ID: string

/** The first argument with which the program becomes a resident process. The second is its name. */
export const RESIDE = "--reside"

const HANDED_OVER = ["sync", "exec", "run", "check", "pull", "hook"]
/** A terminal cannot be lent to another process. */
const TERMINAL_FLAG = /^(--tty|-i*ti*)$/
/** Such a path, as from `<(…)`, leads elsewhere in another process. */
const OWN_FILE = /(^|=)\/(dev\/(fd\/|std)|proc\/self\/)/
/** The variables in which boxsync, ssh and the engines' clients look for paths. */
const PATH_VARIABLE =
  /^(HOME|TMPDIR|(BOXSYNC|XDG_\w+)_HOME|SSH_AUTH_SOCK|KUBECONFIG|DOCKER_(CONFIG|CERT_PATH)|CONTAINERS_\w*CONF)$/
const PROGRAMS = ["git", "ssh", "docker", "podman", "kubectl", "sh"]

/** The variables that Node reads for the whole process. They are all that a resident process keeps. */
const PROCESS_VARIABLE =
  /^(NODE_(?!ENV$|AUTH_TOKEN$)\w+|(OPENSSL|SSL_CERT|UV_THREADPOOL|LD|DYLD)_\w+|TMPDIR|TZ|LANG|LC_ALL|(BOXSYNC_|XDG_CACHE_)?HOME|BOXSYNC_RESIDENT_IDLE_MS)$/

const isOn = (value: string | undefined): boolean | undefined => (value ? !/^(0|false)$/i.test(value) : undefined)

/** A resident process runs in a folder of its own, where a relative path would lead elsewhere. */
const leansOnFolder = (env: Environment): boolean => {
  const isRelative = (path: string): boolean => path !== "" && !isAbsolute(path)
  const holdsProgram = (folder: string): boolean => PROGRAMS.some((name) => existsSync(join(folder, name)))
  return (
    Object.entries(env).some(([name, value]) => PATH_VARIABLE.test(name) && value?.split(delimiter).some(isRelative)) ||
    (env.PATH ?? "").split(delimiter).some((folder) => !isAbsolute(folder) && holdsProgram(folder))
  )
}

/** Only Linux tells whether a process is in a sandbox, whose commands must not be run outside it. */
const isUsual = (env: Environment): boolean => process.platform === "linux" && !isOn(env.CI)

export const isForResident = (args: ReadonlyArray<string>, env: Environment): boolean =>
  HANDED_OVER.includes(args[0] ?? "") &&
  (isOn(env.BOXSYNC_RESIDENT) ?? isUsual(env)) &&
  !ownWords(args).some((word) => TERMINAL_FLAG.test(word)) &&
  ![...ownWords(args), ...Object.values(env)].some((text) => OWN_FILE.test(text ?? "")) &&
  !leansOnFolder(env)

/** One for each user, since `sudo -E` keeps the home folder. */
export const residentFolder = (env: Environment): string => join(findHome(env).cache, `resident-${process.getuid?.()}`)

export const processVariables = (env: Environment): Environment =>
  Object.fromEntries(Object.entries(env).filter(([name]) => PROCESS_VARIABLE.test(name)))

/** What a sandbox takes from a process. Sharing across that would let a caller out, or shut another one in. */
const confinement = (): ReadonlyArray<unknown> =>
  process.platform === "linux"
    ? [
        ...["mnt", "net", "pid", "user"].map((space) => readlinkSync(`/proc/self/ns/${space}`)),
        readFileSync("/proc/self/status", "latin1").match(/^(CapEff|NoNewPrivs|Seccomp|Cpus_allowed:).*/gm),
        readFileSync("/proc/self/limits", "latin1"),
        statSync("/").ino,
      ]
    : []

/** FNV-1a. Loading `node:crypto` would add a twentieth to the command's time. */
const digestOf = (text: string): string =>
  Buffer.from(text)
    .reduce((hash, byte) => BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n), 0xcbf29ce484222325n)
    .toString(16)

/** Two commands share a resident process only if they agree in all that a process cannot vary from call to call. */
export const residentName = (env: Environment): string => {
  const program = [__filename, process.execPath, process.version, process.execArgv]
  const rights = [hostname(), process.geteuid?.(), process.getgroups?.(), process.umask(), getPriority(), confinement()]
  return `${BUILD_ID}-${digestOf(JSON.stringify([program, rights, Object.entries(processVariables(env)).sort()]))}`
}

/** These count from the resident folder, which keeps a socket's path short however long that folder's is. */
export const socketOf = (name: string): string => `./${name}.sock`
/** It is there from the moment a command starts the process until that listens. */
export const claimOf = (name: string): string => `./${name}.starting`
