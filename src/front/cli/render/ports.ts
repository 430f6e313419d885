import type { PortPair } from "../../../domain/ports.ts"
import { paragraph, type Style } from "../style.ts"
import { onBox } from "./parts.ts"

export const portsText = (ports: ReadonlyArray<PortPair>, box: string, style: Style): Array<string> =>
  ports.map((pair) => `${onBox(box, style)} Its port ${pair.box} is at localhost:${pair.local}`)

export const notForwardedText = ({ local }: PortPair, why: string, style: Style): Array<string> => [
  paragraph(style.warn("note:"), `A connection to localhost:${local} was turned away. ${why}`, style),
]
