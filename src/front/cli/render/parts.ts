import { MB } from "../../../domain/limits.ts"
import type { PortPair } from "../../../domain/ports.ts"
import { messageOf, printable, toMB } from "../../../domain/text.ts"
import type { Failure } from "../../failure.ts"
import { paragraph, type Style } from "../style.ts"

const PATHS_LISTED = 10

/** How every summary starts. */
export const onBox = (id: string, style: Style): string => style.bold(`[${printable(id)}]`)

export const size = (bytes: number): string =>
  bytes < 1024 ? `${bytes} B` : bytes < MB ? `${(bytes / 1024).toFixed(1)} kB` : `${toMB(bytes)} MB`

/** Results round to a thousandth of an MB. */
export const sizeInMB = (mb: number): string => (mb === 0 ? "under 1 kB" : size(Math.round(mb * MB)))

export const duration = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`)

/** The first few of `total` items, one a line. */
export const listed = (
  items: ReadonlyArray<string>,
  total: number,
  style: Style,
  most: number = PATHS_LISTED,
): Array<string> => {
  const first = items.slice(0, most).map((item) => `  ${printable(item)}`)
  return total > first.length ? [...first, style.dim(`  and ${total - first.length} more`)] : first
}

export const notes = (list: ReadonlyArray<string> | undefined, style: Style): Array<string> =>
  (list ?? []).map((note) => paragraph(style.warn("note:"), note, style))

export const failureJson = (failure: Failure): object => {
  const { _tag: tag, cause, ...fields } = failure
  return { tag, ...fields, message: failure.message, ...(cause !== undefined && { cause: messageOf(cause) }) }
}

export const failureText = (failure: Failure, box: string | undefined, style: Style): Array<string> => {
  const [, alarm = "error:", rest = ""] = /^(NOT SYNCED:)? ?(.*)/s.exec(failure.message) ?? []
  return [paragraph(box === undefined ? style.bad(alarm) : `${onBox(box, style)} ${style.bad(alarm)}`, rest, style)]
}

export const portsText = (ports: ReadonlyArray<PortPair>, box: string, style: Style): Array<string> =>
  ports.map((pair) => `${onBox(box, style)} Its port ${pair.box} is at localhost:${pair.local}`)

export const notForwardedText = ({ local }: PortPair, why: string, style: Style): Array<string> => [
  paragraph(style.warn("note:"), `A connection to localhost:${local} was turned away. ${why}`, style),
]
