import { existsSync, mkdirSync } from "node:fs"
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest"
import { checkBox } from "../../src/front/operations/boxes.ts"
import { exec } from "../../src/front/operations/exec.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { bubblewrap } from "../support/bubblewrap.ts"
import { client, named } from "../support/client.ts"
import { scratch, write } from "../support/disk.ts"
import { startDockerEngine } from "../support/docker.ts"
import { kubeconfigFor, startCluster } from "../support/kubernetes.ts"
import { lacksProgram } from "../support/needs.ts"
import { freePort } from "../support/processes.ts"
import { lacksSshd, startSshd } from "../support/sshd.ts"

afterEach(() => vi.unstubAllEnvs())

/** `unreachable` is the reason that a sync does not retry. */
const expectUnreachable = async (id: string, ...parts: string[]) => {
  const error = await client().fail(checkBox({ id }))
  expect(error).toMatchObject({ _tag: "BoxError", reason: "unreachable" })
  for (const part of parts) expect(error.message).toContain(part)
}

test.for([
  ["ssh://box", "Install the OpenSSH client"],
  ["docker://app", "Install the docker client"],
  ["podman://app", "Install the podman client"],
  ["k8s://dev/app", "Install kubectl"],
])("%s without its client program says what to install", async ([id, cure]) => {
  vi.stubEnv("PATH", scratch())
  await expectUnreachable(id, "is not on the PATH", cure)
})

test.skipIf(lacksSshd())("ssh names an unknown host key, a refused login and a closed port", async () => {
  const sshd = await startSshd()
  onTestFinished(sshd.stop)
  await expectUnreachable("ssh://stranger", "Host key verification failed", `ssh -F ${sshd.config} stranger`)
  await expectUnreachable("ssh://no-such-user@box", "Permission denied", "ssh-add")
  await expectUnreachable(`ssh://box:${await freePort()}`, "Connection refused", "Check that the box is running")
})

test.skipIf(lacksProgram("docker"))("docker names a stopped container, an unknown one and a dead engine", async () => {
  const engine = await startDockerEngine()
  vi.stubEnv("DOCKER_HOST", `tcp://127.0.0.1:${engine.port}`)
  await expectUnreachable("docker://stopped", "is not running", "docker start stopped")
  await expectUnreachable("docker://other", "No such container: other", "docker ps --all")
  await client().run(checkBox({ id: `docker://app${scratch()}` }))
  expect(engine.execs).toMatchObject([{ Cmd: ["sh"], AttachStdin: true, Tty: false }])
  engine.stop()
  await expectUnreachable("docker://app", "Start the engine")
})

test.skipIf(lacksProgram("kubectl"))(
  "kubectl names an unknown pod and a dead cluster, and enters the chosen container",
  async () => {
    const cluster = await startCluster()
    onTestFinished(cluster.stop)
    vi.stubEnv("KUBECONFIG", kubeconfigFor(cluster.port))
    await expectUnreachable("k8s://dev/other", 'pods "other" not found', "kubectl get pods -n dev")
    await client().run(checkBox({ id: `k8s://dev/app:main${scratch()}` }))
    expect(cluster.containers).toEqual(["main"])
    cluster.stop()
    const { message } = await client().fail(checkBox({ id: "k8s://dev/app" }))
    expect(message.split("\n").slice(1)).toEqual([
      expect.stringContaining("refused"),
      expect.stringContaining("context"),
    ])
  },
)

test("a command whose program is gone says so", async () => {
  const program = `${scratch()}/vendor-cli`
  await expectUnreachable(await named({ root: "/work", command: [program] }), `${program} does not exist`, "Install it")
})

test("a command that never runs the shell shows what it said", async () => {
  const command = ["sh", "-c", "echo Your trial has ended; echo see the billing page >&2; exit 3"]
  await expectUnreachable(await named({ root: scratch(), command }), "code 3", "trial has ended", "the billing page")
})

test("a Node that is too old is named with its version", async () => {
  const node = `${write(scratch(), { node: { text: "#!/bin/sh\necho v16.20.2\n", mode: 0o755 } })}/node`
  for (const entry of [{ root: scratch(), command: ["env"] }, { address: `dir:${scratch()}` }])
    await expectUnreachable(await named({ ...entry, node }), "no Node 18", `${node} is v16.20.2`, "another --node PATH")
})

test("a root that cannot be created is named", async () => {
  // Node's own way to make folders never returns for a path in /proc.
  for (const root of [`${write(scratch(), { file: "" })}/file/root`, ...(existsSync("/proc") ? ["/proc/no/root"] : [])])
    for (const id of [`dir:${root}`, await named({ root, command: ["env"] })])
      expect((await client().fail(checkBox({ id }))).message).toContain(`The root ${root} cannot be created`)
})

describe.skipIf(lacksProgram("bwrap"))("in a sandbox", () => {
  test("with no Node and nothing but sh, the error says what to install", async () => {
    const bare = "bwrap --ro-bind /bin/sh /bin/sh --ro-bind /lib /lib --ro-bind-try /lib64 /lib64 --setenv PATH /bin"
    await expectUnreachable(await named({ root: "/work", command: bare.split(" ") }), "no Node 18", "Install coreutils")
  })

  test("with a read-only root, check and sync give the cure, and commands still run", async () => {
    const { run, fail } = client()
    const work = scratch()
    mkdirSync(`${work}/app`)
    const id = await named({ root: "/work", command: bubblewrap(work, "--ro-bind") })
    const problem = expect.stringMatching(/root \/work is not writable \(EROFS.*give the box another root/)
    expect(await run(checkBox({ id }))).toMatchObject({ ok: false, writable: false, problem })
    expect(await run(exec({ id, cmd: "ls" }))).toMatchObject({ ok: true, stdout: "app\n" })
    const error = await fail(sync({ id, localPath: write(scratch(), { a: "a" }), dest: "app" }))
    expect(error).toMatchObject({ _tag: "NotSyncedError", message: problem })
  })
})
