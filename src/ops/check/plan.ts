// What a check syncs, and where its command runs.
import { posix } from "node:path"
import * as Effect from "effect/Effect"
import type { BoxFault } from "../../box/endpoint.ts"
import type { Box } from "../../box/service.ts"
import { Caller, callerTerms } from "../../domain/caller.ts"
import type { CheckRequest } from "../../domain/check.ts"
import { type FsError, type InvalidRequestError, refuse } from "../../domain/errors.ts"
import { type RelPath, TOP } from "../../domain/path.ts"
import type { LocalPlace } from "../../domain/selection.ts"
import { userHome } from "../../fs/home.ts"
import { Fs } from "../../fs/service.ts"
import { chooseDest } from "../choose-dest.ts"

/** A request whose paths all count from the top of the repository. */
export interface CheckPlan extends CheckRequest {
  readonly dest: string
  /** The folder that the caller named. */
  readonly within: RelPath
}

/** What may send more stays within the folder. An `exclude` without a slash keeps its name home everywhere. */
const countedFromTop = (request: CheckRequest, place: LocalPlace, top: string, within: RelPath): CheckRequest => {
  const folder = within.replace(/[*?{}\\]/g, "\\$&")
  const anchored = (glob: string): string | undefined => {
    const start = [`${place.given}/`, `${place.folder}/`, "./", "/"].find((text) => glob.startsWith(text))
    return start !== undefined || /\/[^/]/.test(glob) ? `${folder}/${glob.slice(start?.length)}` : undefined
  }
  const paths = (some: CheckRequest["alsoPaths"]): typeof some =>
    some?.map((path) => (posix.isAbsolute(path) ? path : posix.join(within, path)))
  return {
    ...request,
    localPath: top,
    exclude: request.exclude?.map((glob) => anchored(glob) ?? glob),
    includeIgnored: undefined,
    include: (request.includeIgnored ? ["*"] : request.include)?.map(
      (glob) => anchored(glob) ?? `${folder}/**/${glob}`,
    ),
    alsoPaths: paths(request.alsoPaths),
    baselineCopy: paths(request.baselineCopy),
  }
}

/** What to sync. The box is not asked. */
export const planSync = (
  request: CheckRequest,
): Effect.Effect<CheckRequest & Pick<CheckPlan, "within">, InvalidRequestError | FsError, Fs | Caller> =>
  Effect.gen(function* () {
    const fs = yield* Fs
    const terms = yield* callerTerms
    const { env } = yield* Caller
    const place = yield* fs.locate(request.localPath)
    if (place.file !== undefined)
      return yield* refuse("localPath", `${place.given} is a file. Pass the folder that the tests run in.`)
    if (request.alsoPaths?.length && request.commit === undefined)
      return yield* refuse(
        "alsoPaths",
        `A check needs the whole tree. To judge these paths alone, add ${terms.set({ commit: "HEAD" })}.`,
      )
    const top = fs.repositoryAround(place.folder)
    if (top === (yield* Effect.orElseSucceed(fs.locate(userHome(env)), () => undefined))?.folder)
      return yield* refuse(
        "localPath",
        `A check would send all of your home folder, ${top}. Give the project a repository of its own, or use run, which sends one folder.`,
      )
    const within = posix.relative(top, place.folder) as RelPath
    const whole = within === TOP ? request : countedFromTop(request, place, top, within)
    return { ...whole, setup: request.setup ?? true, within }
  })

export const planCheck = (request: CheckRequest): Effect.Effect<CheckPlan, BoxFault | FsError, Box | Fs | Caller> =>
  Effect.flatMap(planSync(request), (whole) => Effect.map(chooseDest(whole), (dest) => ({ ...whole, dest })))
