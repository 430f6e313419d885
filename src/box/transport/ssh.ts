import { execFile } from "node:child_process"
import { existsSync } from "node:fs"
import * as Effect from "effect/Effect"
import { type Caller, callerPath } from "../../domain/caller.ts"
import { shellLine } from "../../domain/text.ts"
import type { SshAddress } from "../address.ts"
import type { Transport } from "../pipe.ts"
import { callerFolder, programEnv } from "../program.ts"
import { openShell, type ShellAccess } from "../shell/open.ts"
import { sshSettings } from "./ssh-config.ts"

/** A master whose connection is dead takes sessions and never starts them. After this long a new login is tried too. */
const MASTER_PATIENCE = "3 seconds"

const accessTo = (host: string, flags: ReadonlyArray<string>, options: ReadonlyArray<string>): ShellAccess => {
  const byHand = shellLine(["ssh", ...flags, host])
  return {
    argv: ["ssh", "-T", ...options.flatMap((option) => ["-o", option]), ...flags, "--", host],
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
  Effect.gen(function* () {
    const { user, host, port } = address
    const env = yield* programEnv
    const given = env.BOXSYNC_SSH_CONFIG || undefined
    const configFile = given === undefined || given === "none" ? given : yield* callerPath(given)
    const login = [...(port ? ["-p", port] : []), ...(user ? ["-l", user] : [])]
    const flags = [...(configFile ? ["-F", configFile] : []), ...login]
    const folder = yield* callerFolder
    const { options, digest, master, needsFolder } = yield* Effect.promise(() =>
      sshSettings({ configFile, target: [...login, "--", host], env, cwd: folder }),
    )
    // A connection outlives its call, and should not keep the caller's folder busy without need.
    const cwd = needsFolder ? folder : undefined

    const open = Effect.suspend(() => {
      let hasAnswered = false
      const onAnswer = (): void => {
        hasAnswered = true
      }
      const usual = openShell({ ...accessTo(host, flags, options), env, cwd, onAnswer }, address)
      if (master === undefined || !existsSync(master.socket)) return usual
      // boxsync's own master makes way for a new one, and keeps the sessions that it has. The user's is left alone.
      const stopMaster = Effect.async<void>((resume) => {
        execFile("ssh", ["-F", "none", "-S", master.socket, "-O", "stop", "master"], { env, timeout: 2000 }, () =>
          resume(Effect.void),
        )
      })
      const anew = Effect.gen(function* () {
        yield* Effect.sleep(MASTER_PATIENCE)
        if (hasAnswered) return yield* Effect.never
        if (master.isOwn) yield* stopMaster
        const access = accessTo(host, flags, master.isOwn ? options : ["controlpath=none", ...options])
        return yield* Effect.orElse(openShell({ ...access, env, cwd }, address), () => Effect.never)
      })
      return Effect.raceFirst(usual, anew)
    })
    return { key: [digest, env, cwd], open }
  })
