import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs"
import { createServer } from "node:net"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { remove, run, script } from "./process.mjs"
import { startRelay } from "./relay.mjs"

export const SLOW_LINK = { roundTripMs: 40, bitsPerSecond: 50e6 }

const freePorts = async (count) => {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"))
  await Promise.all(servers.map((server) => once(server, "listening")))
  const ports = servers.map((server) => server.address().port)
  await Promise.all(servers.map((server) => once(server.close(), "close")))
  return ports
}

const keepRunning = async ([program, ...args], readyFile, cleanup) => {
  const child = spawn(program, args, { stdio: ["ignore", "ignore", "inherit"] })
  cleanup.add(() => child.kill())
  await once(child, "spawn")
  while (!existsSync(readyFile)) {
    if (child.exitCode !== null) throw new Error(`${program} exited with ${child.exitCode}`)
    await setTimeout(20)
  }
}

const serverConfig = (folder, boxHome, ports, boxMemory) => `
ListenAddress 127.0.0.1:${ports.fast}
ListenAddress 127.0.0.1:${ports.weighed}
HostKey "${folder}/key"
AuthorizedKeysFile "${folder}/key.pub"
PidFile "${folder}/pid"
AuthenticationMethods publickey
MaxSessions 64
StrictModes no
UsePAM no
LogLevel ERROR
SetEnv "HOME=${boxHome}" "PATH=${dirname(process.execPath)}:/usr/bin:/bin"
Match LocalPort ${ports.weighed}
  ForceCommand exec /usr/bin/time -q -a -o '${boxMemory}' -f %M sh -c "$SSH_ORIGINAL_COMMAND"
`

const clientConfig = (folder, ports) => `
${Object.entries(ports)
  .map(([host, port]) => `Host ${host} ${host}-*\n  Port ${port}`)
  .join("\n")}
Host *
  HostName 127.0.0.1
  IdentityFile "${folder}/key"
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile "${folder}/known"
  StrictHostKeyChecking accept-new
  BatchMode yes
  LogLevel ERROR
`

/**
 * Starts an sshd on loopback, and puts on PATH an `ssh` that gives every tool the same multiplexed connections to it.
 * The host `fast` is direct, `slow` goes through the relay, and `weighed` adds each command's peak memory to a file.
 * `logIn` opens one more connection, to a host such as `slow-2`.
 */
export const startSsh = async (boxHome, cleanup) => {
  // Not in the work folder, because a socket's path must be short.
  const folder = mkdtempSync(join(tmpdir(), "bench-"))
  cleanup.add(() => remove(folder))
  const [fast, weighed] = await freePorts(2)
  const relay = await startRelay(fast, SLOW_LINK, cleanup)
  const ports = { fast, weighed, slow: relay.port }
  const boxMemory = `${folder}/box-memory`
  await run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", `${folder}/key`])
  writeFileSync(`${folder}/sshd_config`, serverConfig(folder, boxHome, ports, boxMemory))
  writeFileSync(`${folder}/ssh_config`, clientConfig(folder, ports))
  mkdirSync(boxHome, { recursive: true })
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true })
  await keepRunning(["/usr/sbin/sshd", "-D", "-e", "-f", `${folder}/sshd_config`], `${folder}/pid`, cleanup)

  // Of two values for an option ssh takes the first, so this ControlPath wins over a tool's own.
  const ssh = `${(await run(script("command -v ssh"))).trim()} -F '${folder}/ssh_config' -o 'ControlPath=${folder}/%n'`
  mkdirSync(`${folder}/bin`)
  writeFileSync(`${folder}/bin/ssh`, `#!/bin/sh\nexec ${ssh} "$@"\n`, { mode: 0o755 })
  process.env.PATH = `${folder}/bin:${process.env.PATH}`
  const logIn = (host, until) => keepRunning(["ssh", "-M", "-N", host], `${folder}/${host}`, until)
  for (const host of Object.keys(ports)) await logIn(host, cleanup)
  return { logIn, relay, boxMemory, clientMemory: `${folder}/client-memory` }
}
