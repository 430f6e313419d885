/** The connection ended, or carried something that is not boxsync's protocol. */
export class WireError extends Error {
  override readonly name = "WireError"

  constructor(
    readonly reason: "cut" | "protocol",
    message: string,
  ) {
    super(message)
  }
}

export const malformed = (what: string): WireError => new WireError("protocol", `received ${what}`)
