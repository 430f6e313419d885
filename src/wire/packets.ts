import { malformed } from "../domain/wire-error.ts"

// A packet's header is a tag byte, then a stream's id and a count, each in 7-bit groups with the lowest first.
//   open, data    `count` bytes of the stream follow; `open` is a stream's first packet
//   grant         the reader has taken `count` more bytes
//   close         the stream is over in both directions
//   ping, pong    a sign of life, for the whole connection
const KINDS = ["open", "data", "grant", "close", "ping", "pong"] as const
/** No frame starts with one of these tags, and no text in ASCII. */
const FIRST_TAG = 0xc0
const MOST_GROUPS = 7

export interface PacketHeader {
  readonly kind: (typeof KINDS)[number]
  readonly id: number
  readonly count: number
}

export const startsPacket = (bytes: Buffer): boolean => KINDS[(bytes[0] ?? 0) - FIRST_TAG] !== undefined

const groupsOf = (n: number): Array<number> => (n < 128 ? [n] : [128 + (n % 128), ...groupsOf(Math.floor(n / 128))])

export const encodeHeader = (kind: PacketHeader["kind"], id = 0, count = 0): Buffer =>
  Buffer.from([FIRST_TAG + KINDS.indexOf(kind), ...groupsOf(id), ...groupsOf(count)])

/** The header at the start of `bytes` and its size, if all of it is there. */
const decodeHeader = (bytes: Buffer): [PacketHeader, number] | undefined => {
  const kind = KINDS[(bytes[0] ?? 0) - FIRST_TAG]
  if (kind === undefined) throw malformed(`text in place of a frame: ${JSON.stringify(bytes.toString("utf8", 0, 200))}`)
  let at = 1
  const readNumber = (): number | undefined => {
    let value = 0
    for (let group = 0; group < MOST_GROUPS; group++) {
      const byte = bytes[at++]
      if (byte === undefined) return undefined
      value += (byte % 128) * 128 ** group
      if (byte < 128) return value
    }
    throw malformed("a damaged packet")
  }
  const id = readNumber()
  const count = readNumber()
  return id === undefined || count === undefined ? undefined : [{ kind, id, count }, at]
}

/**
 * Gives a function that takes a connection's chunks. Content is passed on as it comes, without waiting for the end of
 * its packet, so that a slow link shows movement.
 */
export const packetReader = (
  onHeader: (header: PacketHeader) => void,
  onContent: (id: number, bytes: Buffer) => void,
): ((chunk: Buffer) => void) => {
  let rest: Buffer = Buffer.alloc(0)
  let id = 0
  let missing = 0
  return (chunk) => {
    rest = rest.length === 0 ? chunk : Buffer.concat([rest, chunk])
    while (rest.length > 0) {
      if (missing > 0) {
        const content = rest.subarray(0, missing)
        rest = rest.subarray(content.length)
        missing -= content.length
        onContent(id, content)
        continue
      }
      const decoded = decodeHeader(rest)
      if (decoded === undefined) return
      const [header, size] = decoded
      rest = rest.subarray(size)
      if (header.kind === "open" || header.kind === "data") [id, missing] = [header.id, header.count]
      onHeader(header)
    }
  }
}
