import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Caller } from "../domain/caller.ts"
import { BoxError } from "../domain/errors.ts"
import { Channel } from "../wire/channel.ts"
import { FEATURES, Hello, PROTOCOL } from "../wire/messages.ts"
import { Multiplexer } from "../wire/multiplexer.ts"
import type { Address, MadeAddress } from "./address.ts"
import { type Link, makeExchange } from "./link.ts"
import type { Pipe, Transport } from "./pipe.ts"
import { commandTransport } from "./transport/command.ts"
import { containerTransport } from "./transport/container.ts"
import { folderTransport } from "./transport/folder.ts"
import { podTransport } from "./transport/pod.ts"
import { sshTransport } from "./transport/ssh.ts"

/** One agent, which serves many operations at once. */
export interface SharedConnection {
  readonly hello: Link["hello"]
  /** Aborts when the connection is over. Once a stream has replaced a dead connection, this is the new one's. */
  readonly ended: AbortSignal
  /** A stream for one operation. Closing the scope ends that operation on the box, and no other. */
  readonly openStream: Effect.Effect<Link, BoxError, Scope.Scope>
}

/** An agent that has said hello, as the pool holds it. */
export interface RunningAgent {
  readonly hello: Link["hello"]
  readonly pipe: Pipe
  readonly streams: Multiplexer
}

type TransportFor<Kind> = (address: Address & { kind: Kind }) => Effect.Effect<Transport, BoxError, Caller>

const madeTransport: TransportFor<MadeAddress["kind"]> = (address) =>
  Effect.flatMap(
    Effect.promise(() => import("./transport/image.ts")),
    ({ imageTransport }) => imageTransport(address),
  )

const TRANSPORTS: { readonly [Kind in Address["kind"]]: TransportFor<Kind> } = {
  local: folderTransport,
  dir: folderTransport,
  ssh: sshTransport,
  docker: containerTransport,
  podman: containerTransport,
  k8s: podTransport,
  command: commandTransport,
  // These are loaded on demand, since what they need would slow every command's start.
  image: madeTransport,
  devcontainer: madeTransport,
  sandbox: (address) =>
    Effect.flatMap(
      Effect.promise(() => import("./transport/sandbox.ts")),
      ({ sandboxTransport }) => sandboxTransport(address),
    ),
  http: (address) =>
    Effect.flatMap(
      Effect.promise(() => import("./transport/http.ts")),
      ({ httpTransport }) => httpTransport(address),
    ),
}

export const transportTo = <Kind extends Address["kind"]>(
  address: Address & { kind: Kind },
): Effect.Effect<Transport, BoxError, Caller> => TRANSPORTS[address.kind as Kind](address)

/** Only `boxsync serve` can be of another version than the client. */
const mismatchIn = ({ protocol, features = [] }: Link["hello"]): string | undefined => {
  const older = protocol < PROTOCOL ? "the box" : "this machine"
  if (protocol !== PROTOCOL)
    return `The box speaks protocol ${protocol} and this boxsync ${PROTOCOL}. Upgrade boxsync on ${older}.`
  const lacking = FEATURES.filter((feature) => !features.includes(feature)).join(", ")
  return lacking
    ? `The box's boxsync serve is older than this boxsync (it lacks: ${lacking}). Upgrade boxsync on the box, and start boxsync serve again.`
    : undefined
}

/** Starts an agent on the box and waits for its hello. */
export const startAgent = (transport: Transport): Effect.Effect<RunningAgent, BoxError, Scope.Scope | Caller> =>
  Effect.gen(function* () {
    const pipe = yield* transport.open
    const greeting = new Channel(pipe.input, pipe.output)
    const hello = yield* Effect.catchTag(
      makeExchange(greeting, pipe.whyEnded).receive(Hello),
      "InvalidRequestError",
      ({ message }) => new BoxError({ reason: "protocol", message }),
    )
    const message = mismatchIn(hello)
    if (message !== undefined) return yield* new BoxError({ reason: "unreachable", message })
    greeting.detach()
    return { hello, pipe, streams: new Multiplexer(pipe.input, pipe.output) }
  })
