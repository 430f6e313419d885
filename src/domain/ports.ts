import * as Schema from "effect/Schema"
import { BoxId, field, optional } from "./schema.ts"

const HIGHEST_PORT = 65_535

/** A port of the box, and the port of this machine that leads to it. In a request, a `local` of 0 is any free one. */
export const PortPair = Schema.Struct({ box: Schema.Number, local: Schema.Number })
export type PortPair = typeof PortPair.Type

/** Reads `[LOCAL:]BOX`. */
export const portPairOf = (given: string | number): PortPair => {
  const [, local, box] = /^(?:(\d+):)?(\d+)$/.exec(String(given)) ?? []
  return { box: Number(box), local: Number(local ?? box) }
}

const isPortPair = ({ box, local }: PortPair): boolean => box >= 1 && Math.max(box, local) <= HIGHEST_PORT

const Port: Schema.Schema<string | number> = Schema.Union(Schema.String, Schema.Number).pipe(
  Schema.filter(
    (given) =>
      isPortPair(portPairOf(given)) ||
      `must be a port of the box, such as 3000, or LOCAL:BOX, such as 8080:3000, and not ${JSON.stringify(given).slice(0, 40)}`,
  ),
)

// Some hosts refuse a tool whose schema has a union, and text can say all that a number can.
const Ports = Schema.Array(Port).annotations({ jsonSchema: { type: "array", items: { type: "string" } } })

export const portsToForward = optional(
  Ports,
  "Forward a port of the box to localhost while this process lives: BOX or LOCAL:BOX. A LOCAL of 0 picks a free one.",
)

export const forwardedPorts = optional(
  Schema.Array(PortPair),
  "Each port of the box, and the local one that leads to it.",
)

export const ForwardRequest = Schema.Struct({
  id: BoxId,
  ports: field(
    Ports.pipe(Schema.filter((ports) => ports.length > 0 || "must name at least one port")),
    "The ports of the box, each as BOX or LOCAL:BOX. A LOCAL of 0 picks a free one.",
  ),
})
export type ForwardRequest = typeof ForwardRequest.Type

export const ForwardResult = Schema.Struct({
  ok: field(Schema.Boolean, "The box was reached, and the local ports accept connections."),
  ports: field(Schema.Array(PortPair), "Each port of the box, and the local one that leads to it."),
})
export type ForwardResult = typeof ForwardResult.Type
