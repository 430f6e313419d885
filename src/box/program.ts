import { spawn } from "node:child_process"
import { realpathSync, statSync } from "node:fs"
import type { Socket } from "node:net"
import { delimiter } from "node:path"
import * as Effect from "effect/Effect"
import { Caller, type Environment } from "../domain/caller.ts"
import { BoxError } from "../domain/errors.ts"
import { codeOf, messageOf } from "../domain/text.ts"
import { quietly, stampKey } from "../fs/disk.ts"
import { TOKEN_VARIABLE } from "./address.ts"
import { MOST_SAID, type Pipe } from "./pipe.ts"

/** How long a program may live on after its input has ended. The agent needs some of it to end its commands. */
const LINGER_MS = 10_000
const LAST_WORDS_MS = 1000
/** An ssh master holds stderr open after ssh has exited, so its end cannot be waited for. */
const STDERR_MS = 50

/** A local program whose stdin and stdout lead to a box. */
export interface Program extends Pipe {
  /** Ends its input, and kills it if it lingers. */
  readonly close: Effect.Effect<void>
  /** The end of its stderr so far. */
  readonly complaints: () => string
  /** How it ended, such as `ssh exited with code 255`. */
  readonly ending: Effect.Effect<string>
}

export interface ProgramLaunch {
  readonly argv: ReadonlyArray<string>
  readonly env: Environment
  readonly cwd?: string | undefined
  /** What to do when the program is not installed. */
  readonly ifMissing: string
  /** Matches the lines of its stderr that are of no use to the user. */
  readonly noise?: RegExp
}

/**
 * The caller's environment, for a program. It may read any variable, as a credential helper does, so all of them decide
 * its connection, except those that a shell changes from one command to the next.
 */
export const programEnv: Effect.Effect<Environment, never, Caller> = Effect.map(Caller, ({ env }) => {
  const { _, OLDPWD, PWD, SHLVL, [TOKEN_VARIABLE]: token, ...rest } = env
  return rest
})

/** Nothing if it has been deleted. */
export const callerFolder: Effect.Effect<string | undefined, never, Caller> = Effect.map(Caller, (caller) =>
  quietly(() => realpathSync.native(caller.cwd)),
)

/** Changes when the user switches kubectl, Docker or Podman to another context, where a name means another box. */
export const contextStamp = (env: Environment): ReadonlyArray<string> => {
  const containers = `${env.XDG_CONFIG_HOME || `${env.HOME}/.config`}/containers`
  return [
    ...(env.KUBECONFIG || `${env.HOME}/.kube/config`).split(delimiter),
    `${env.DOCKER_CONFIG || `${env.HOME}/.docker`}/config.json`,
    env.PODMAN_CONNECTIONS_CONF || `${containers}/podman-connections.json`,
    env.CONTAINERS_CONF || `${containers}/containers.conf`,
  ].map((file) => stampKey(quietly(() => statSync(file, { throwIfNoEntry: false }))))
}

const launch = async ({ argv: [name = "", ...args], env, cwd, noise }: ProgramLaunch): Promise<Program> => {
  // In its own process group, Ctrl-C reaches only boxsync, which then ends the agent in good order.
  const child = spawn(name, args, { cwd, env, detached: true })
  await new Promise((resolve, reject) => child.on("spawn", resolve).on("error", reject))
  const streams = [child.stdin as Socket, child.stdout as Socket, child.stderr as Socket]
  for (const stream of streams) stream.on("error", () => {})

  let stderr = ""
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (noise ? (stderr + text).replace(noise, "") : stderr + text).slice(-MOST_SAID)
  })
  const exited = new Promise<string>((resolve) => {
    child.on("exit", (code, signal) => {
      const tell = (): void => resolve(signal ? `was ended by ${signal}` : `exited with code ${code}`)
      child.on("close", tell)
      setTimeout(tell, STDERR_MS).unref()
    })
  })
  const ending = Effect.promise(
    () =>
      new Promise<string>((resolve) => {
        const timer = setTimeout(resolve, LAST_WORDS_MS, "closed its output")
        exited.then(resolve).finally(() => clearTimeout(timer))
      }),
  ).pipe(Effect.map((how) => `${name} ${how}`))

  const hold = (isHeld: boolean): void => {
    for (const handle of [child, ...streams]) isHeld ? handle.ref() : handle.unref()
  }
  const close = (): void => {
    // Each send has waited until the kernel took its bytes, so only what a failed operation left behind is dropped.
    child.stdin.destroy()
    child.stdout.destroy()
    hold(false)
    const killer = setTimeout(() => child.kill("SIGKILL"), LINGER_MS).unref()
    exited.then(() => {
      clearTimeout(killer)
      child.stderr.destroy()
    })
  }
  return {
    input: child.stdout,
    output: child.stdin,
    hold,
    close: Effect.sync(close),
    complaints: () => stderr.trim(),
    ending,
    whyEnded: Effect.map(ending, (how) => {
      const message = `The connection to the box was cut (${[how, stderr.trim()].filter(Boolean).join(": ")}).`
      return new BoxError({ reason: "cut", message })
    }),
  }
}

export const startProgram = (program: ProgramLaunch): Effect.Effect<Program, BoxError> =>
  Effect.tryPromise({
    try: () => launch(program),
    catch: (cause) => {
      const [name = ""] = program.argv
      const absence = name.includes("/") ? "does not exist" : "is not on the PATH"
      const fault = codeOf(cause) === "ENOENT" ? absence : `cannot be started (${messageOf(cause)})`
      const message = `The program ${name} ${fault}. ${program.ifMissing}`
      return new BoxError({ reason: "unreachable", message, cause })
    },
  })
