import * as Effect from "effect/Effect"
import { pathOnBox } from "../../box/path.ts"
import { Box } from "../../box/service.ts"
import { withProgress } from "../../box/ticker.ts"
import type { Caller } from "../../domain/caller.ts"
import type { InvalidRequestError, PullError } from "../../domain/errors.ts"
import type { CallOptions, Progress } from "../../domain/progress.ts"
import { PullRequest, type PullResult } from "../../domain/pull.ts"
import { decodeRequest } from "../../domain/schema.ts"
import { termsOf } from "../../domain/voice.ts"
import { Fs, onDisk } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import { planPull } from "./plan.ts"
import { recordPulled } from "./records.ts"
import { type Files, listOnBox } from "./remote.ts"
import { notPulled, objectionTo, report } from "./report.ts"
import { type Target, targetOf } from "./target.ts"
import { type Transferred, transfer } from "./transfer.ts"

const NOTHING: Transferred = { received: new Map(), notes: [] }

const underLocalNames = (files: Files, { name }: Target): Files =>
  name === undefined ? files : new Map([...files.values()].map((entry) => [name, entry]))

/** Copies a file, or a folder's contents, from a box: only what differs, and never over an edit that would be lost. */
export const pull = (
  input: PullRequest,
  options: CallOptions = {},
): Effect.Effect<PullResult, InvalidRequestError | PullError, Caller | Git | Box | Fs> =>
  Effect.suspend(() => {
    let progress: Progress = { phase: "connecting", message: "connecting" }
    const show = (next: Progress): void => {
      progress = next
    }
    return Effect.gen(function* () {
      const [terms, boxes, { home }] = [termsOf(options.voice), yield* Box, yield* Fs]
      const request = yield* decodeRequest(PullRequest, input, terms)
      const box = yield* boxes.resolve(request.id)
      const link = yield* boxes.connect(box, "exec")
      const path = yield* pathOnBox(link.hello, "path", request.path, terms)

      show({ phase: "comparing", message: "comparing" })
      const listing = yield* listOnBox(link, path)
      const target = yield* targetOf(request.localPath, listing.isFile ? path : undefined, home, terms)
      const files = underLocalNames(listing.files, target)
      const plan = yield* planPull(box.key, target.folder, files)
      const result = (notes: ReadonlyArray<string>): PullResult =>
        report(request, options.voice, target, listing, plan, notes)

      const objection = objectionTo(plan, request, options.voice)
      if (request.dryRun) return result(objection ? [`A real pull would be refused. ${objection.why}`] : [])
      if (objection) return yield* notPulled(objection.why, objection.paths)
      const { received, notes } =
        plan.steps.length === 0 ? NOTHING : yield* transfer({ box, link, path, target, plan, show })
      // Without the record, the next pull only takes these files for edits.
      yield* Effect.ignore(onDisk(() => recordPulled(home, target.folder, new Map([...files, ...received]))))
      return result(notes)
    }).pipe(
      Effect.scoped,
      withProgress(() => progress, options),
      Effect.mapError((error) =>
        error._tag === "InvalidRequestError" || error._tag === "PullError"
          ? error
          : notPulled(error.message, [], error),
      ),
    )
  })
