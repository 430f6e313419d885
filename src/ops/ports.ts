import * as Effect from "effect/Effect"
import type { BoxFault } from "../box/endpoint.ts"
import { Box } from "../box/service.ts"
import { type Caller, emit } from "../domain/caller.ts"
import type { ExecRequest } from "../domain/exec.ts"
import type { Note } from "../domain/notes.ts"
import { type ForwardRequest, type ForwardResult, type PortPair, portPairOf } from "../domain/ports.ts"

/** Forwards ports for as long as the services live. */
export const forward = ({ id, ports: given }: ForwardRequest): Effect.Effect<ForwardResult, BoxFault, Box | Caller> =>
  Effect.gen(function* () {
    const boxes = yield* Box
    const ports = yield* boxes.forward(yield* boxes.resolve(id), given.map(portPairOf))
    yield* emit({ type: "forwarded", ports })
    return { ok: true, ports }
  })

/** The same, for a request in which ports are optional. */
export const forwardAny = ({
  id,
  ports,
}: Pick<ExecRequest, "id" | "ports">): Effect.Effect<ReadonlyArray<PortPair> | undefined, BoxFault, Box | Caller> =>
  ports?.length ? Effect.map(forward({ id, ports }), (result) => result.ports) : Effect.succeed(undefined)

export const notForwardedNote = (id: string, ports: ExecRequest["ports"]): Note | undefined =>
  ports?.length
    ? { code: "not-forwarded", fix: { operation: "forward", fields: { id, ports: ports.map(String) } } }
    : undefined
