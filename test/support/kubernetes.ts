import { spawn } from "node:child_process"
import { createServer } from "node:http"
import { WebSocketServer } from "ws"
import { scratch, write } from "./disk.ts"
import { listen } from "./processes.ts"

const POD = "/api/v1/namespaces/dev/pods/app"
const [STDIN, STATUS, CLOSE] = [0, 3, 255]

const PAGES = {
  "/api": { kind: "APIVersions", versions: ["v1"] },
  "/apis": { kind: "APIGroupList", apiVersion: "v1", groups: [] },
  "/api/v1": {
    kind: "APIResourceList",
    groupVersion: "v1",
    resources: [{ name: "pods", singularName: "pod", namespaced: true, kind: "Pod", verbs: ["get"] }],
  },
  "/api/v1/namespaces/dev": { kind: "Namespace", apiVersion: "v1", metadata: { name: "dev" } },
  [POD]: {
    kind: "Pod",
    apiVersion: "v1",
    metadata: { name: "app", namespace: "dev" },
    spec: { containers: [{ name: "sidecar" }, { name: "main" }] },
    status: { phase: "Running" },
  },
}

const failure = (reason: string, message: string, details: object, code?: number) =>
  JSON.stringify({ kind: "Status", apiVersion: "v1", status: "Failure", reason, message, details, code })

/** Stands in for the kubelet's part of `kubectl exec -i`. `start` gives the process that runs in the pod. */
export const serveExec = (server, start) =>
  new WebSocketServer({ server }).on("connection", (socket, request) => {
    const query = new URLSearchParams(request.url.split("?")[1])
    const pod = /pods\/([^/]+)\/exec/.exec(request.url)?.[1]
    const child = start({ pod, argv: query.getAll("command"), container: query.get("container"), socket })
    const send = (channel: number, data) => socket.send(Buffer.concat([Buffer.of(channel), Buffer.from(data)]))
    child.stdin.on("error", () => {})
    socket.on("error", () => {}).on("close", () => child.stdin.end())
    socket.on("message", (data: Buffer) => {
      if (data[0] === STDIN) child.stdin.write(data.subarray(1))
      if (data[0] === CLOSE) child.stdin.end()
    })
    for (const stream of [1, 2]) child.stdio[stream]?.on("data", (chunk) => send(stream, chunk))
    child.on("close", (code) => {
      const causes = [{ reason: "ExitCode", message: String(code ?? 137) }]
      send(STATUS, code === 0 ? '{"status":"Success"}' : failure("NonZeroExitCode", "command terminated", { causes }))
      socket.close(1000)
    })
  })

/** Stands in for a cluster, as far as `kubectl exec -i` needs one. It has the pod `dev/app`, which is this machine. */
export const startCluster = async () => {
  const containers: Array<string | null> = []
  const server = createServer((request, response) => {
    const path = request.url?.split("?")[0] as string
    const name = path.split("/").at(-1)
    response.writeHead(path in PAGES ? 200 : 404, { "content-type": "application/json" })
    response.end(
      JSON.stringify(PAGES[path]) ?? failure("NotFound", `pods "${name}" not found`, { name, kind: "pods" }, 404),
    )
  })
  serveExec(server, ({ argv: [command, ...args], container }) => {
    containers.push(container)
    return spawn(command, args)
  })
  return { port: await listen(server), containers, stop: () => server.close().closeAllConnections() }
}

/** A config file whose only cluster is on this loopback port. */
export const kubeconfigFor = (port: number) => {
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "test", cluster: { server: `http://127.0.0.1:${port}` } }],
    contexts: [{ name: "test", context: { cluster: "test" } }],
    "current-context": "test",
  }
  return `${write(scratch(), { config: JSON.stringify(config) })}/config`
}
