// A real kube-apiserver and etcd, on loopback. There is no kubelet, so a test sets its pods' status, and exec is a stand-in.
import { execFile, spawn } from "node:child_process"
import { generateKeyPairSync, randomUUID } from "node:crypto"
import { once } from "node:events"
import { existsSync, mkdirSync, readFileSync } from "node:fs"
import { createServer } from "node:http"
import { request } from "node:https"
import { promisify } from "node:util"
import { expect, vi } from "vitest"
import { scratch, write } from "./disk.ts"
import { kubeconfigFor, serveExec } from "./kubernetes.ts"
import { lacks, lacksProgram } from "./needs.ts"
import { freePort, listen } from "./processes.ts"

const PROGRAMS = process.env.TEST_KUBE_PATH

export const lacksRealCluster = () =>
  lacksProgram("kubectl") ||
  lacks("kube-apiserver and etcd in TEST_KUBE_PATH", existsSync(`${PROGRAMS}/kube-apiserver`))

const startServer = (name: string, flags: Record<string, unknown>) =>
  spawn(
    `${PROGRAMS}/${name}`,
    Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`),
    { stdio: "ignore" },
  )

const startServers = async (folder: string, token: string) => {
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ type: "pkcs1", format: "pem" })
  write(folder, { key, tokens: `${token},test,test,system:masters\n` })
  const [store, peer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`]
  const port = await freePort()
  const etcd = startServer("etcd", {
    "data-dir": `${folder}/etcd`,
    "listen-client-urls": store,
    "advertise-client-urls": store,
    "listen-peer-urls": peer,
    "initial-advertise-peer-urls": peer,
    "initial-cluster": `default=${peer}`,
    "unsafe-no-fsync": true,
  })
  const api = startServer("kube-apiserver", {
    "etcd-servers": store,
    "bind-address": "127.0.0.1",
    "advertise-address": "127.0.0.1",
    "secure-port": port,
    "cert-dir": folder,
    "token-auth-file": `${folder}/tokens`,
    "endpoint-reconciler-type": "none",
    "service-cluster-ip-range": "10.0.0.0/24",
    "service-account-issuer": "https://example.invalid",
    "service-account-key-file": `${folder}/key`,
    "service-account-signing-key-file": `${folder}/key`,
    // No controller makes the default account.
    "disable-admission-plugins": "ServiceAccount",
  })
  return { port, children: [api, etcd] }
}

/** Each pod is this machine, with a home folder of its own. */
export const startRealCluster = async () => {
  const [folder, token] = [scratch(), randomUUID()]
  const { port, children } = await startServers(folder, token)
  const ended = Promise.all(children.map((child) => once(child, "exit")))
  const sessions = new Set<{ pod: string; socket }>()
  const homeOf = (pod: string) => `${folder}/pods/${pod}`

  // All but exec goes on to the real server.
  const front = createServer((incoming, outgoing) => {
    const [{ method, url: path }, certificate] = [incoming, `${folder}/apiserver.crt`]
    const headers = { ...incoming.headers, authorization: `Bearer ${token}` }
    const ca = existsSync(certificate) ? readFileSync(certificate) : undefined
    const passed = request({ host: "127.0.0.1", port, method, path, headers, ca, agent: false }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode as number, answer.headers)),
    )
    incoming.pipe(passed.on("error", () => outgoing.destroy()))
  })
  serveExec(front, ({ pod, argv: [command, ...args], socket }) => {
    sessions.add({ pod, socket })
    mkdirSync(homeOf(pod), { recursive: true })
    return spawn(command, args, { env: { ...process.env, HOME: homeOf(pod), HOSTNAME: pod } })
  })
  const frontPort = await listen(front)
  const stop = async () => {
    for (const { socket } of sessions) socket.terminate()
    front.close().closeAllConnections()
    for (const child of children) child.kill("SIGKILL")
    await ended
  }

  const call = async (method: string, path: string, body?: object) => {
    const headers = { "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json" }
    const answer = await fetch(`http://127.0.0.1:${frontPort}${path}`, { method, headers, body: JSON.stringify(body) })
    const text = await answer.text()
    expect(answer.ok, text).toBe(true)
  }
  await vi
    .waitFor(() => call("GET", "/readyz"), { timeout: 120_000, interval: 250 })
    .catch(async (error) => {
      await stop()
      throw error
    })

  const env = { KUBECONFIG: kubeconfigFor(frontPort) }
  const podsIn = (namespace: string) => `/api/v1/namespaces/${namespace}/pods`
  return {
    env,
    homeOf,
    stop,
    kubectl: async (...args: string[]) =>
      (await promisify(execFile)("kubectl", args, { env: { ...process.env, ...env } })).stdout,
    addPod: (namespace: string, name: string, { metadata, spec }) =>
      call("POST", podsIn(namespace), { metadata: { ...metadata, name }, spec: { ...spec, nodeName: "node" } }),
    setReady: (namespace: string, name: string, isReady: boolean) =>
      call("PATCH", `${podsIn(namespace)}/${name}/status`, {
        status: { phase: "Running", conditions: [{ type: "Ready", status: isReady ? "True" : "False" }] },
      }),
    /** With a grace period it stays listed, as a pod does until its kubelet has ended it. */
    deletePod: async (namespace: string, name: string, gracePeriodSeconds: number) => {
      await call("DELETE", `${podsIn(namespace)}/${name}`, { gracePeriodSeconds })
      for (const { pod, socket } of sessions) if (pod === name && gracePeriodSeconds === 0) socket.terminate()
    },
  }
}
