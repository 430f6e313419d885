import { lstatSync, mkdirSync } from "node:fs"
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import type { Caller } from "../../domain/caller.ts"
import { shellLine } from "../../domain/text.ts"
import { keyOf } from "../../fs/disk.ts"
import type { SshAddress } from "../address.ts"
import type { Transport } from "../pipe.ts"
import { type ShellAccess, throughShell } from "../shell/open.ts"

const SETTINGS = [
  "BatchMode=yes",
  "ConnectTimeout=15",
  "ServerAliveInterval=15",
  "ClearAllForwardings=yes",
  "RemoteCommand=none",
]

/** A socket's path may have about 100 bytes, which rules out the home folder and macOS's TMPDIR. */
const privateFolder = (): string | undefined => {
  const uid = process.getuid?.()
  const folder = `/tmp/boxsync-${uid}`
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    const stats = lstatSync(folder)
    return stats.isDirectory() && stats.uid === uid && (stats.mode & 0o077) === 0 ? folder : undefined
  } catch {
    return undefined
  }
}

/** `%C` alone would merge two aliases that reach one host name through different proxies. */
const sharing = (target: ReadonlyArray<string>): ReadonlyArray<string> => {
  const folder = privateFolder()
  if (folder === undefined) return []
  return ["ControlMaster=auto", `ControlPath=${folder}/${keyOf(target).slice(0, 8)}%C`, "ControlPersist=10m"]
}

const accessTo = ({ user, host, port }: SshAddress, config: string): ShellAccess => {
  const options = [...(config ? ["-F", config] : []), ...(port ? ["-p", port] : []), ...(user ? ["-l", user] : [])]
  const settings = [...SETTINGS, ...sharing([...options, host])].flatMap((setting) => ["-o", setting])
  const byHand = shellLine(["ssh", ...options, host])
  return {
    argv: ["ssh", "-T", ...settings, ...options, "--", host],
    title: host,
    ifMissing: "Install the OpenSSH client.",
    cures: [
      [
        /IDENTIFICATION HAS CHANGED/,
        "The host's key has changed. If you know why, remove the old one with ssh-keygen -R, as ssh says.",
      ],
      [/Host key verification failed/, `The host's key is unknown. Check and accept it once by running: ${byHand}`],
      [
        /Permission denied \(|Too many authentication failures/,
        `boxsync cannot answer prompts. Load a key with ssh-add, so that this logs in by itself: ${byHand}`,
      ],
      [/Could not resolve hostname/, "Check the host's name, and your ssh config."],
      [/connect to host/, "Check that the box is running, and the address's host and port."],
    ],
    otherwise: `Check that this works: ${byHand} sh -c true`,
  }
}

export const sshTransport = (address: SshAddress): Effect.Effect<Transport, never, Caller> =>
  Effect.flatMap(
    Effect.orElseSucceed(Config.string("BOXSYNC_SSH_CONFIG"), () => ""),
    (config) => throughShell(address, accessTo(address, config)),
  )
