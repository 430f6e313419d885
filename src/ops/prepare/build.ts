import * as Effect from "effect/Effect"
import type { BoxFault } from "../../box/endpoint.ts"
import { Box } from "../../box/service.ts"
import type { BuildRequest, BuildResult } from "../../domain/build.ts"
import { type Caller, callerTerms } from "../../domain/caller.ts"
import { InvalidRequestError } from "../../domain/errors.ts"
import type { Unworded } from "../../domain/notes.ts"
import { shown } from "../../domain/path.ts"
import type { StepResult } from "../../domain/setup.ts"
import { messageOf } from "../../domain/text.ts"
import type { Fs } from "../../fs/service.ts"
import { compileStep } from "../../source/project/steps.ts"
import { bounded } from "../exec/excerpt.ts"
import { type ExecDefaults, timeoutOf } from "../exec/exec.ts"
import { notSyncedWarning } from "../exec/warnings.ts"
import { prepare } from "./prepare.ts"

/** Runs one step in a folder on a box, unless the folder or the box's cache has its output. */
export const build = (
  request: BuildRequest,
  defaults: ExecDefaults = {},
): Effect.Effect<Unworded<BuildResult>, BoxFault, Box | Fs | Caller> =>
  Effect.gen(function* () {
    const boxes = yield* Box
    const terms = yield* callerTerms
    const step = yield* Effect.tryPromise({
      try: () => compileStep({ ...request, dir: "." }),
      catch: (cause) =>
        new InvalidRequestError({ field: "inputs", message: `${terms.field("inputs")} ${messageOf(cause)}.` }),
    })
    const box = yield* boxes.resolve(request.id)
    const endpoint = yield* boxes.connect(box)
    const folder = yield* endpoint.pathOf("dir", request.dir)
    const timeoutSec = timeoutOf(request, defaults)
    const preparing = prepare(
      { box, endpoint, folder, tree: "mine", isJustSynced: false },
      {
        steps: [step],
        isDerived: false,
        env: {},
        givenNames: [],
        commands: [step.cmd],
        shell: undefined,
        timeoutSec,
        force: request.force,
        isOwnCommand: true,
      },
    )
    return yield* (yield* boxes.unsynced(box)).tell(folder, (news) =>
      Effect.map(preparing, ({ ok, setup, lastRun: ran, notes }) => {
        const { state, durationMs } = setup[0] as StepResult
        return {
          ok,
          state,
          exitCode: ran?.exitCode ?? 0,
          cwd: shown(folder),
          ...(ran ? bounded(ran.output.stdout, ran.output.stderr) : { stdout: "", stderr: "", truncated: false }),
          durationMs,
          timedOut: ran?.timedOut ?? false,
          jobId: ran?.jobId,
          notes,
          warning: notSyncedWarning(box, news) || undefined,
        }
      }),
    )
  }).pipe(Effect.scoped)
