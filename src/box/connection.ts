import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { BoxError } from "../domain/errors.ts"
import { Channel } from "../wire/channel.ts"
import { Hello, PROTOCOL } from "../wire/messages.ts"
import type { Address } from "./address.ts"
import { type Link, makeExchange } from "./link.ts"
import type { Pipe } from "./pipe.ts"
import { openThroughShell } from "./shell/open.ts"
import { commandRoute } from "./transport/command.ts"
import { containerRoute } from "./transport/container.ts"
import { folderRoute, openFolder } from "./transport/folder.ts"
import { podRoute } from "./transport/pod.ts"
import { sshRoute } from "./transport/ssh.ts"

export interface Connection {
  readonly link: Link
  readonly pipe: Pipe
}

/** One agent, which serves many operations at once. */
export interface SharedConnection {
  readonly hello: Link["hello"]
  /** Aborts when the connection is over. */
  readonly ended: AbortSignal
  /** A stream for one operation. Closing the scope ends that operation on the box, and no other. */
  readonly openStream: Effect.Effect<Link, BoxError, Scope.Scope>
}

const openPipe = (address: Address): Effect.Effect<Pipe, BoxError> => {
  switch (address.kind) {
    case "local":
    case "dir":
      return address.node === undefined ? openFolder(address.root) : openThroughShell(folderRoute, address)
    case "ssh":
      return openThroughShell(sshRoute(address), address)
    case "docker":
    case "podman":
      return openThroughShell(containerRoute(address), address)
    case "k8s":
      return openThroughShell(podRoute(address), address)
    case "command":
      return openThroughShell(commandRoute(address), address)
    case "http":
      return Effect.flatMap(
        Effect.promise(() => import("./transport/http.ts")),
        ({ openHttp }) => openHttp(address),
      )
  }
}

const greet = (pipe: Pipe): Effect.Effect<Link, BoxError> =>
  Effect.gen(function* () {
    const exchange = makeExchange(new Channel(pipe.input, pipe.output), pipe.whyEnded)
    const hello = yield* Effect.catchTag(
      exchange.receive(Hello),
      "InvalidRequestError",
      ({ message }) => new BoxError({ reason: "protocol", message }),
    )
    if (hello.protocol === PROTOCOL) return { ...exchange, hello }
    const older = hello.protocol < PROTOCOL ? "the box" : "this machine"
    const message = `The box speaks protocol ${hello.protocol} and this boxsync ${PROTOCOL}. Upgrade boxsync on ${older}.`
    return yield* new BoxError({ reason: "unreachable", message })
  })

/** Starts an agent on the box and waits for its hello. */
export const openConnection = (address: Address): Effect.Effect<Connection, BoxError> =>
  Effect.flatMap(openPipe(address), (pipe) =>
    greet(pipe).pipe(
      Effect.onError(() => pipe.close),
      Effect.map((link) => ({ link, pipe })),
    ),
  )
