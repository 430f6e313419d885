import { once } from "node:events"
import type { Server } from "node:http"
import type { AddressInfo } from "node:net"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberSet from "effect/FiberSet"
import * as Scope from "effect/Scope"
import type { ServedAgent } from "../agent/serve/session.ts"
import { TOKEN_VARIABLE } from "../box/address.ts"
import { readToken } from "../box/http/token.ts"
import { openFolder } from "../box/transport/folder.ts"
import { ServeRequest } from "../domain/boxes.ts"
import { Caller, callerPath, callerTerms, type Environment } from "../domain/caller.ts"
import { BoxError, InvalidRequestError } from "../domain/errors.ts"
import { decodeRequest } from "../domain/schema.ts"
import { messageOf } from "../domain/text.ts"
import type { Terms } from "../domain/voice.ts"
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
const without = (token: string, env: Environment): Environment =>
  Object.fromEntries(Object.entries(env).filter(([, value]) => value?.trim() !== token))

/** The server's handlers are callbacks, so this gives them a plain function that starts an agent. */
const agentStarter = (
  open: ReturnType<typeof openFolder>,
): Effect.Effect<() => Promise<ServedAgent>, never, Scope.Scope> =>
  Effect.map(FiberSet.makeRuntimePromise<never>(), (run) => async () => {
    const scope = Effect.runSync(Scope.make())
    const { input, output, whyEnded } = await run(Scope.extend(open, scope))
    const close = (): void => Effect.runSync(Scope.close(scope, Exit.void))
    return { input, output, close, whyEnded: async () => (await run(whyEnded)).message }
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
): Effect.Effect<string, InvalidRequestError | BoxError, Scope.Scope | Caller> =>
  Effect.gen(function* () {
    const terms = yield* callerTerms
    const { root, host = "127.0.0.1", port = 0 } = yield* decodeRequest(ServeRequest, request, terms)
    const token = yield* Effect.mapError(
      readToken(TOKEN_VARIABLE, "Whoever has it can run commands here, so pick a long secret: openssl rand -hex 32"),
      (message) => new InvalidRequestError({ field: TOKEN_VARIABLE, message }),
    )
    const folder = yield* callerPath(root)
    yield* makeRoot(folder, terms)
    const { makeServer } = yield* Effect.promise(() => import("../agent/serve/server.ts"))
    const server = makeServer(token, yield* agentStarter(openFolder(folder, without(token, (yield* Caller).env))))
    yield* listen(server, host, port, terms)
    return `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`
  })
