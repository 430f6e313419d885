import { createHash, timingSafeEqual } from "node:crypto"
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http"
import { messageOf } from "../../domain/text.ts"
import { randomId } from "../../fs/disk.ts"
import { ROUTE, readBody, SERVER_HEADER } from "../../wire/http.ts"
import { type HttpReply, HttpSession, type ServedAgent } from "./session.ts"

const MOST_SESSIONS = 128
/** Longer than a proxy or a client keeps an idle connection, so that neither picks one that is just being closed. */
const KEEP_ALIVE_MS = 120_000

// Digests have one length, so comparing them shows nothing of the token, not even how long it is.
const digestOf = (text: string): Buffer => createHash("sha256").update(text).digest()

const send = (response: ServerResponse, [status, body = ""]: HttpReply): void => {
  response.writeHead(status, {
    [SERVER_HEADER]: "1",
    "content-type": "application/octet-stream",
    "content-length": Buffer.byteLength(body),
    "cache-control": "no-store",
    // Closing is what keeps the body of a refused request from being read.
    ...(status === 200 ? {} : { connection: "close" }),
    ...(status === 401 ? { "www-authenticate": "Bearer" } : {}),
  })
  response.end(body)
}

/** A server that gives each session an agent of its own. Closing it ends them all. */
export const makeServer = (token: string, startAgent: () => Promise<ServedAgent>): Server => {
  const expected = digestOf(`Bearer ${token}`)
  const sessions = new Map<string, HttpSession>()

  const open = async (response: ServerResponse): Promise<HttpReply> => {
    if (sessions.size >= MOST_SESSIONS) return [429, `The box already serves ${MOST_SESSIONS} connections.`]
    const id = randomId()
    const session = new HttpSession(await startAgent(), () => sessions.delete(id))
    sessions.set(id, session)
    if (response.destroyed) session.end()
    return [200, id]
  }

  const answer = async (request: IncomingMessage, response: ServerResponse): Promise<HttpReply> => {
    if (!timingSafeEqual(digestOf(request.headers.authorization ?? ""), expected)) return [401]
    const route = ROUTE.exec(request.url ?? "")?.groups
    if (route === undefined) return [404]
    const { id, way, turn } = route
    if (request.method !== (id !== undefined && way === undefined ? "DELETE" : "POST")) return [405]
    if (id === undefined) return open(response)
    const session = sessions.get(id)
    if (session === undefined) return [410, "The session is over: it was left idle, or boxsync serve was restarted."]
    if (way === undefined) {
      session.end()
      return [200]
    }
    session.attend(response)
    if (way === "out") return session.read(Number(turn))
    const piece = await readBody(request.iterator({ destroyOnReturn: false }))
    return piece === undefined ? [413] : session.write(Number(turn), piece)
  }

  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) => {
    answer(request, response).then(
      (reply) => send(response, reply),
      (cause) => send(response, [500, messageOf(cause)]),
    )
  })
  return server.on("close", () => {
    for (const session of sessions.values()) session.end()
  })
}
