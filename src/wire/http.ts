import { MB } from "../domain/limits.ts"

// A session carries the stdin and stdout of one agent over plain requests, which any reverse proxy passes:
//   POST   /v1/sessions            starts an agent, and answers with the session's id
//   POST   /v1/sessions/ID/in/N    the Nth piece of its input
//   POST   /v1/sessions/ID/out/N   answers with the Nth piece of its output, which may be empty; 410 after the last
//   DELETE /v1/sessions/ID         ends its input
// Pieces are numbered, so that several can be under way and none is used twice. Nothing is a GET, which a proxy may
// cache or repeat.

export const SESSIONS = "/v1/sessions"

/** A proxy may or may not strip its prefix, so only the end of the path counts. */
export const ROUTE = /\/v1\/sessions(?:\/(?<id>[0-9a-f]{16})(?:\/(?<way>in|out)\/(?<turn>\d{1,15}))?)?$/

/** No request or reply has a larger body. */
export const MOST_BODY_BYTES = 8 * MB

/** The longest that the server leaves a request unanswered. Proxies commonly give up after 30 or 60 s. */
export const LONGEST_WAIT_MS = 25_000

/** A session that has had no request open for this long is ended. */
export const ABANDONED_MS = 30_000

/** Marks the server's own replies, as against a proxy's. */
export const SERVER_HEADER = "x-boxsync"

/** Reads a whole body. Gives nothing if it is over the limit. */
export const readBody = async (stream: AsyncIterable<Buffer>): Promise<Buffer | undefined> => {
  const chunks: Array<Buffer> = []
  let size = 0
  for await (const chunk of stream) {
    size += chunk.length
    if (size > MOST_BODY_BYTES) return undefined
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}
