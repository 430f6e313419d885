import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server"
import { serveStdio } from "@modelcontextprotocol/server/stdio"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberSet from "effect/FiberSet"
import { Box } from "../../box/service.ts"
import type { InvalidRequestError } from "../../domain/errors.ts"
import { type Failure, failureOf, settle } from "../failure.ts"
import type { Services } from "../layer.ts"
import { asCall, type CallOptions } from "../operations/call.ts"
import { VERSION } from "../version.ts"
import { INSTRUCTIONS } from "./descriptions.ts"
import { briefListings } from "./listing.ts"
import { plainResult, withoutColours } from "./plain.ts"
import type { Answer } from "./tool.ts"
import { TOOLS } from "./tools.ts"

const progressTo = ({ mcpReq }: ServerContext): Pick<CallOptions, "onProgress" | "onStage"> => {
  const progressToken = mcpReq._meta?.progressToken
  if (progressToken === undefined) return {}
  // The protocol wants a number that only grows, which megabytes do not across phases and trees.
  let progress = 0
  const tell = (message: string): void => {
    const params = { progressToken, progress: ++progress, message }
    // A client that has left needs no progress.
    mcpReq.notify({ method: "notifications/progress", params }).catch(() => {})
  }
  return { onProgress: ({ message }) => tell(message), onStage: tell }
}

const replyTo = (exit: Exit.Exit<Answer<Record<string, unknown>>, Failure>): CallToolResult => {
  if (Exit.isFailure(exit)) {
    const { _tag, message } = failureOf(exit.cause)
    // As text only: clients check structured content against the result's schema, even in an error.
    return { isError: true, content: [{ type: "text", text: withoutColours(`${_tag}: ${message}`) }] }
  }
  const result = plainResult(exit.value.result)
  const isError = exit.value.isError ?? false
  return { isError, structuredContent: result, content: [{ type: "text", text: JSON.stringify(result) }] }
}

const stdinClosed = Effect.async<void>((resume) => {
  process.stdin.once("end", () => resume(Effect.void)).once("close", () => resume(Effect.void))
})

/** Serves MCP on stdio until stdin closes. All work but background jobs is then stopped. */
export const serveMcp = (box: string | undefined): Effect.Effect<void, InvalidRequestError, Services> =>
  Effect.gen(function* () {
    const { id: defaultBox } = yield* asCall()((yield* Box).find(box))
    const fork = yield* FiberSet.makeRuntime<Services>()

    const makeServer = (): Server => {
      const server = new Server(
        { name: "boxsync", version: VERSION },
        { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
      )
      server.setRequestHandler("tools/list", () => ({ tools: briefListings(TOOLS.map(({ listing }) => listing)) }))
      server.setRequestHandler("tools/call", async ({ params }, context) => {
        const tool = TOOLS.find(({ listing }) => listing.name === params.name)
        if (tool === undefined) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `Unknown tool ${params.name}.`)
        const options: CallOptions = { voice: "mcp", ...progressTo(context) }
        const fiber = fork(tool.call(params.arguments ?? {}, { defaultBox, options }))
        return replyTo(await settle(fiber, context.mcpReq.signal))
      })
      return server
    }

    yield* Effect.acquireRelease(
      Effect.sync(() => serveStdio(makeServer, { onerror: (error) => console.error(`boxsync: ${error.message}`) })),
      (serving) => Effect.promise(() => serving.close()),
    )
    yield* stdinClosed
  }).pipe(Effect.scoped)
