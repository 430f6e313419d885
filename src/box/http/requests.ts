import { once } from "node:events"
import * as http from "node:http"
import * as https from "node:https"
import { BoxError } from "../../domain/errors.ts"
import { LONGEST_WAIT_MS, readBody, SERVER_HEADER } from "../../wire/http.ts"
import type { HttpAddress } from "../address.ts"
import { MOST_SAID } from "../pipe.ts"
import { faultOfRequest, faultOfStatus } from "./faults.ts"

/** The server answers in half this time, so such a silence means that the connection is dead. */
const SILENCE_MS = 2 * LONGEST_WAIT_MS

/** Makes authorised requests to one server, over connections that it keeps alive. */
export class HttpRequester {
  private readonly client: typeof http | typeof https
  private readonly agent: http.Agent
  private readonly open = new Set<http.ClientRequest>()
  private isHeld = true

  constructor(
    private readonly address: HttpAddress,
    private readonly token: string,
  ) {
    this.client = address.url.startsWith("https:") ? https : http
    // The global agent's options carry the process's choice of authorities and proxy.
    this.agent = new this.client.Agent({ ...https.globalAgent.options, keepAlive: true, timeout: SILENCE_MS })
  }

  /** Gives the reply's body, or rejects with a `BoxError`. */
  async post(path: string, body?: Buffer): Promise<Buffer> {
    const request = this.start("POST", path)
    // On a slow link a body sits in the kernel's buffer for long, which looks like silence.
    if (body === undefined)
      request.on("timeout", () => request.destroy(new Error(`no answer in ${SILENCE_MS / 1000} s`)))
    try {
      const [reply] = (await once(request.end(body), "response")) as [http.IncomingMessage]
      return this.accept(reply, await readBody(reply))
    } catch (cause) {
      throw cause instanceof BoxError ? cause : faultOfRequest(cause, this.address)
    }
  }

  /** Sets whether open requests keep this process alive. */
  hold(isHeld: boolean): void {
    this.isHeld = isHeld
    for (const { socket } of this.open) isHeld ? socket?.ref() : socket?.unref()
  }

  /** Drops every request, and sends a last one. Resolves when that has left, without waiting for its reply. */
  close(path?: string): Promise<void> {
    this.hold(false)
    for (const request of this.open) request.destroy()
    if (path === undefined) return Promise.resolve(this.agent.destroy())
    const last = this.start("DELETE", path)
    last.on("response", (reply) => reply.resume()).on("timeout", () => last.destroy())
    last.on("close", () => this.agent.destroy())
    return new Promise((resolve) => last.on("close", resolve).end(resolve))
  }

  private start(method: string, path: string): http.ClientRequest {
    const headers = { authorization: `Bearer ${this.token}`, "content-type": "application/octet-stream" }
    const request = this.client.request(this.address.url + path, { method, headers, agent: this.agent })
    this.open.add(request)
    return request
      .on("socket", (socket) => this.isHeld || socket.unref())
      .on("error", () => {})
      .on("close", () => this.open.delete(request))
  }

  private accept({ statusCode = 0, headers }: http.IncomingMessage, body: Buffer | undefined): Buffer {
    const isOwn = headers[SERVER_HEADER] !== undefined
    if (statusCode !== 200) {
      const words = isOwn && body ? body.toString("utf8", 0, MOST_SAID).replaceAll(this.token, "…") : ""
      throw faultOfStatus(statusCode, words, this.address)
    }
    if (isOwn && body) return body
    const message = `What answers at ${this.address.url} is not boxsync serve. Check the address and its prefix.`
    throw new BoxError({ reason: "unreachable", message })
  }
}
