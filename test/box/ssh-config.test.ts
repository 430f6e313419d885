import { execFileSync, spawn } from "node:child_process"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { setTimeout } from "node:timers/promises"
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest"
import { sshSettings } from "../../src/box/transport/ssh-config.ts"
import { exec } from "../../src/front/operations/exec.ts"
import { client } from "../support/client.ts"
import { scratch, write } from "../support/disk.ts"
import { eventually, freePort } from "../support/processes.ts"
import { lacksSshd, startSshd } from "../support/sshd.ts"

afterEach(() => vi.unstubAllEnvs())

const server = async (setting?: string) => {
  const sshd = await startSshd(setting)
  onTestFinished(sshd.stop)
  const usual = readFileSync(sshd.config, "utf8")
  const { run } = client()
  return {
    ...sshd,
    configure: (lines: string) => writeFileSync(sshd.config, `${lines}\n${usual}`),
    stdoutOf: async (cmd: string) => (await run(exec({ id: sshd.id(), cmd }))).stdout,
  }
}

const background = (program: string, ...args: string[]) => {
  const child = spawn(program, args, { stdio: "ignore" })
  onTestFinished(() => void child.kill())
}

const USUAL = ["batchmode=yes", "connecttimeout=15", "serveraliveinterval=15"]
const SHARED = ["controlmaster=auto", "controlpersist=600", expect.stringMatching(/^controlpath=\/tmp\/boxsync-/)]

describe.skipIf(lacksSshd())("the user's ssh config", () => {
  test.for([
    ["", [...USUAL, ...SHARED]],
    ["Host other\r\n ConnectTimeout 3\r\n\r\n", [...USUAL, ...SHARED]],
    ["ConnectTimeout 90\nServerAliveInterval 5", ["batchmode=yes", ...SHARED]],
    ["Host box\n BatchMode no\n ServerAliveInterval 0", ["connecttimeout=15", ...SHARED]],
    ["ControlPath none", USUAL],
    ["ControlMaster no", USUAL],
    ["ControlPath /tmp/mine\nControlMaster auto\nControlPersist 1h", USUAL],
    ["ControlPath /tmp/mine\nControlMaster auto", [...USUAL, "controlmaster=no"]],
    ["LocalForward 8080 localhost:80\nExitOnForwardFailure yes", [...USUAL, "exitonforwardfailure=no"]],
  ] as const)("gets only what it lacks: %j", async ([config, options]) => {
    const configFile = `${write(scratch(), { config })}/config`
    expect((await sshSettings({ configFile, target: ["box"], env: process.env })).options).toEqual(options)
  })

  test("is asked for once, until a file that it reads or would read changes", async () => {
    const [folder, bin] = [write(scratch(), { "more/other": "" }), scratch()]
    const ssh = execFileSync("sh", ["-c", "command -v ssh"], { encoding: "utf8" }).trim()
    write(bin, { ssh: { text: `#!/bin/sh\nprintf x >> ${bin}/runs\nexec ${ssh} "$@"`, mode: 0o755 } })
    write(folder, { config: `Include ${folder}/more/*.conf` })
    const ask = async () => {
      // An answer is kept only once its files have been still for a moment.
      await setTimeout(50)
      const { digest } = await sshSettings({ configFile: `${folder}/config`, target: ["box"], env: { PATH: bin } })
      return { digest, runs: readFileSync(`${bin}/runs`).length }
    }
    const digests = new Set()
    for (const files of [{}, { "more/b.conf": "Port 1" }, { "more/b.conf": "Port 2" }, { "more/a.conf": "Port 3" }]) {
      write(folder, files)
      const answer = await ask()
      expect(await ask()).toEqual(answer)
      digests.add(answer.digest)
    }
    expect(digests.size).toBe(4)
  })

  test("has its open master used, where no new login would work", async () => {
    const { configure, config, stdoutOf, logins } = await server()
    const socket = `${scratch()}/master`
    configure(`ControlPath ${socket}\nControlMaster yes`)
    background("ssh", "-F", config, "-N", "box")
    await eventually(() => expect(existsSync(socket)).toBe(true))
    configure(`ControlPath ${socket}\nControlMaster yes\nPubkeyAuthentication no`)
    expect([await stdoutOf("echo in"), logins()]).toEqual(["in\n", 1])
  })

  test("counts from the next call of a warm client, and cannot take the byte stream away", async () => {
    const { configure, stdoutOf } = await server("AcceptEnv COLOUR")
    configure("SetEnv COLOUR=red")
    expect(await stdoutOf("echo $COLOUR")).toBe("red\n")
    configure(`SetEnv COLOUR=blue\nStdinNull yes\nRequestTTY force\nRemoteCommand tmux\nSessionType none
      ForkAfterAuthentication yes`)
    expect(await stdoutOf("echo $COLOUR")).toBe("blue\n")
  })

  test("forwards the agent of a later caller, when the first had none", async () => {
    const { config, stdoutOf } = await server()
    writeFileSync(config, `ForwardAgent yes\n${readFileSync(config, "utf8").replace("IdentityAgent none", "")}`)
    const cmd = "ssh-add -l 2>&1"
    expect(await stdoutOf(cmd)).not.toContain("has no identities")
    const socket = `${scratch()}/agent`
    background("ssh-agent", "-D", "-a", socket)
    await eventually(() => expect(existsSync(socket)).toBe(true))
    vi.stubEnv("SSH_AUTH_SOCK", socket)
    expect(await stdoutOf(cmd)).toContain("has no identities")
  })

  test("has its ports forwarded, and one that is taken does no harm", async () => {
    const { configure, stdoutOf, port } = await server()
    const free = await freePort()
    configure(`RemoteForward 127.0.0.1:${free} 127.0.0.1:${port}\nLocalForward 127.0.0.1:${port} 127.0.0.1:${free}
      ExitOnForwardFailure yes`)
    const greeting = `node -e 'net.connect(${free}, "127.0.0.1").on("data", (text) => process.exit(console.log("" + text)))'`
    expect(await stdoutOf(greeting)).toContain("SSH-2.0")
  })
})
