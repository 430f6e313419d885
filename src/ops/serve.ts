import { once } from "node:events"
import type { Server } from "node:http"
import type { AddressInfo } from "node:net"
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import type { ServedAgent } from "../agent/serve/session.ts"
import { TOKEN_VARIABLE } from "../box/address.ts"
import { readToken } from "../box/http/token.ts"
import { openFolder } from "../box/transport/folder.ts"
import { ServeRequest } from "../domain/boxes.ts"
import { BoxError, InvalidRequestError } from "../domain/errors.ts"
import { decodeRequest } from "../domain/schema.ts"
import { messageOf } from "../domain/text.ts"
import { type Terms, termsOf, type Voice } from "../domain/voice.ts"
import { makeFolders } from "../fs/disk.ts"

const makeRoot = (root: string, terms: Terms): Effect.Effect<void, InvalidRequestError> =>
  Effect.try({
    try: () => makeFolders(root),
    catch: (cause) =>
      new InvalidRequestError({
        field: "root",
        message: `The root cannot be created (${messageOf(cause)}). Pass a ${terms.field("root")} that you may write.`,
      }),
  })

/** The token may also be in the variable that it was copied from, as after `BOXSYNC_TOKEN=$SANDBOX_SECRET`. */
const envWithout = (token: string): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(process.env).filter(([, value]) => value?.trim() !== token))

/** The server's handlers are callbacks, so this gives them a plain function that starts an agent. */
const agentStarter = (root: string, token: string): Effect.Effect<() => Promise<ServedAgent>, never, Scope.Scope> =>
  Effect.map(FiberSet.makeRuntimePromise<never>(), (run) => async () => {
    const { input, output, close, whyEnded } = await run(openFolder(root, envWithout(token)))
    return { input, output, close: () => Effect.runSync(close), whyEnded: async () => (await run(whyEnded)).message }
  })

const listen = (server: Server, host: string, port: number, terms: Terms): Effect.Effect<void, BoxError, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.tryPromise({
      try: async () => void (await once(server.listen(port, host), "listening")),
      catch: (cause) =>
        new BoxError({
          reason: "failed",
          message: `Cannot serve (${messageOf(cause)}). Pass another ${terms.field("port")} or ${terms.field("host")}.`,
          cause,
        }),
    }),
    () =>
      Effect.async<void>((resume) => {
        server.close(() => resume(Effect.void)).closeAllConnections()
      }),
  )

/** Makes this machine a box that is reached over HTTP, until the scope closes. Gives the server's URL. */
export const serve = (
  request: ServeRequest,
  options: { voice?: Voice | undefined } = {},
): Effect.Effect<string, InvalidRequestError | BoxError, Scope.Scope> =>
  Effect.gen(function* () {
    const terms = termsOf(options.voice)
    const { root, host = "127.0.0.1", port = 0 } = yield* decodeRequest(ServeRequest, request, terms)
    const token = yield* Effect.mapError(
      readToken(TOKEN_VARIABLE, "Whoever has it can run commands here, so pick a long secret: openssl rand -hex 32"),
      (message) => new InvalidRequestError({ field: TOKEN_VARIABLE, message }),
    )
    yield* makeRoot(root, terms)
    const { makeServer } = yield* Effect.promise(() => import("../agent/serve/server.ts"))
    const server = makeServer(token, yield* agentStarter(resolve(root), token))
    yield* listen(server, host, port, terms)
    return `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`
  })
