import * as Config from "effect/Config"
import * as Effect from "effect/Effect"

/** The token in a variable, or what is wrong with it. Space around it, as a file with CRLF leaves, is dropped. */
export const readToken = (variable: string, cure: string): Effect.Effect<string, string> =>
  Effect.gen(function* () {
    const token = (yield* Effect.orElseSucceed(Config.string(variable), () => "")).trim()
    if (!token) return yield* Effect.fail(`${variable} is not set. ${cure}`)
    return /^[ -~]+$/.test(token)
      ? token
      : yield* Effect.fail(`${variable} must be one line of printable ASCII. ${cure}`)
  })
