import * as Effect from "effect/Effect"
import { networkId } from "../../fs/processes.ts"
import { Dialed, Network } from "../../wire/port-messages.ts"
import { splice } from "../../wire/splice.ts"
import type { BoxFault, Tunnel } from "../endpoint.ts"
import type { Link } from "../link.ts"

/** Nothing of the connection goes before the box has answered, so a dial may be repeated on another link. */
export const dialOn = (link: Link, port: number): Effect.Effect<Tunnel, BoxFault> =>
  link
    .send({ type: "dial", port })
    .pipe(
      Effect.andThen(link.receive(Dialed)),
      Effect.as<Tunnel>({ carry: (socket) => Effect.ignore(Effect.tryPromise(() => splice(socket, link.channel))) }),
    )

export const sharesLoopback = (link: Link): Effect.Effect<boolean, BoxFault> =>
  link.send({ type: "whichNetwork" }).pipe(
    Effect.andThen(link.receive(Network)),
    Effect.map(({ id }) => id === networkId()),
  )
