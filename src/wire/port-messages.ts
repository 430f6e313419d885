import * as v from "valibot"
import { Count, message } from "./fields.ts"

// dial → dialed. Then each side sends data…, eof. A stream that ends sooner stands for a connection that was reset.
// whichNetwork → network.

/** There is no host: only the box's loopback can be reached. */
export const Dial = message("dial", { port: v.pipe(Count, v.minValue(1), v.maxValue(65_535)) })

export const Dialed = message("dialed", {})

/** This side will send no more, and goes on reading. */
export const Eof = message("eof", {})

export const WhichNetwork = message("whichNetwork", {})

/** The same for two processes that have one loopback. */
export const Network = message("network", { id: v.string() })
