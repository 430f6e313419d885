// What run and check have in common on a group.
import * as Effect from "effect/Effect"
import { type Caller, callerTerms } from "../../domain/caller.ts"
import { type InvalidRequestError, refuse } from "../../domain/errors.ts"
import type { RunRequest } from "../../domain/exec.ts"
import type { ExecDefaults } from "../exec/exec.ts"
import { wholeInput } from "../exec/input.ts"

/** Refuses what only one box can do, and reads the input, which every box gets. */
export const defaultsForGroup = (
  { pull, ports, background }: Pick<RunRequest, "pull" | "ports" | "background">,
  defaults: ExecDefaults,
): Effect.Effect<ExecDefaults, InvalidRequestError, Caller> =>
  Effect.gen(function* () {
    const asked = { pull, ports: ports?.length, background, tty: defaults.terminal }
    const [field] = Object.entries(asked).find(([, value]) => value) ?? []
    if (field !== undefined)
      return yield* refuse(field, `${(yield* callerTerms).field(field)} cannot go with a group. Name one of its boxes.`)
    return { ...defaults, input: defaults.input && (yield* wholeInput(defaults.input)) }
  })
