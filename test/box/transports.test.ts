import { describe } from "vitest"
import { shellLine } from "../../src/domain/text.ts"
import { bubblewrap } from "../support/bubblewrap.ts"
import { named } from "../support/client.ts"
import { makeCutter } from "../support/cutter.ts"
import { scratch, write } from "../support/disk.ts"
import { startDockerEngine } from "../support/docker.ts"
import { kubeconfigFor, startCluster } from "../support/kubernetes.ts"
import { lacksProgram } from "../support/needs.ts"
import { startNginx } from "../support/nginx.ts"
import { startRelay } from "../support/relay.ts"
import { startServe } from "../support/serve.ts"
import { lacksSshd, startSshd } from "../support/sshd.ts"
import { contract, ODD_NAME, oddFolder } from "./contract.ts"

/** Puts a relay that can cut in front of the last of these servers. */
const relayTo = async (...servers: Array<{ port: number; stop: () => unknown }>) => {
  const relay = await startRelay(servers.at(-1)?.port as number)
  const stop = () => Promise.all([relay, ...servers].map((server) => server.stop()))
  return { port: relay.port, cutAfter: relay.cutAfter, stop }
}

describe("a folder", () =>
  contract(async () => {
    const [folder, { argv, cutAfter }] = [oddFolder(), makeCutter()]
    // A pipe to a local agent has no other place to be cut than in the program that stands for Node.
    const text = `#!/bin/sh\nexec ${shellLine([...argv, process.execPath])} "$@"`
    const { execPath } = process
    process.execPath = `${write(scratch(), { node: { text, mode: 0o755 } })}/node`
    return { id: `dir:${folder}`, folder, cutAfter, stop: () => Object.assign(process, { execPath }) }
  }))

describe.skipIf(lacksSshd())("ssh", () =>
  contract(async () => {
    const sshd = await startSshd()
    const relay = await relayTo(sshd)
    return {
      ...relay,
      id: `ssh://box:${relay.port}/~/${ODD_NAME}`,
      folder: `${sshd.home}/${ODD_NAME}`,
      home: sshd.home,
    }
  }),
)

describe.skipIf(lacksProgram("bwrap"))("a command, in bubblewrap", () =>
  contract(async () => {
    const [work, { argv, cutAfter }, root] = [scratch(), makeCutter(), `/work/${ODD_NAME}`]
    const home = scratch()
    const sandbox = bubblewrap(work).toSpliced(-1, 0, "--ro-bind", home, "/home/box")
    const id = await named({ root, command: [...argv, ...sandbox] })
    return { id, root, home, folder: `${work}/${ODD_NAME}`, cutAfter }
  }),
)

describe("HTTP", () =>
  contract(async () => {
    const served = await startServe(oddFolder())
    const relay = await relayTo(served)
    return { ...relay, id: `http://127.0.0.1:${relay.port}`, folder: served.root }
  }))

describe.skipIf(lacksProgram("nginx", "openssl"))("HTTP behind nginx, with TLS and a prefix", () =>
  contract(async () => {
    const served = await startServe(oddFolder())
    const nginx = await startNginx(served.port)
    const relay = await relayTo(served, nginx)
    nginx.trust()
    return { ...relay, id: nginx.id(relay.port), folder: served.root }
  }),
)

describe.skipIf(lacksProgram("docker"))("the docker program, against a stand-in engine", () =>
  contract(async () => {
    const [folder, relay] = [oddFolder(), await relayTo(await startDockerEngine())]
    process.env.DOCKER_HOST = `tcp://127.0.0.1:${relay.port}`
    return { ...relay, id: `docker://app${folder}`, folder }
  }),
)

describe.skipIf(lacksProgram("kubectl"))("the kubectl program, against a stand-in cluster", () =>
  contract(async () => {
    const [folder, relay] = [oddFolder(), await relayTo(await startCluster())]
    process.env.KUBECONFIG = kubeconfigFor(relay.port)
    return { ...relay, id: `k8s://dev/app:main${folder}`, folder }
  }),
)
