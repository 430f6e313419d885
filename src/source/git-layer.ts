import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { committed } from "../git/committed.ts"
import { Git, type GitService } from "../git/service.ts"
import { branchPoint, trackedChanges } from "./branch-point.ts"
import { select } from "./select/select.ts"
import { explain } from "./why.ts"

/** Most syncs send no history, and need not load the code for it. */
const history: GitService["history"] = (...call) =>
  Effect.flatMap(
    Effect.promise(() => import("./history.ts")),
    (loaded) => loaded.history(...call),
  )

/** `Git`, answered by the `git` on the caller's PATH. */
export const gitLayer: Layer.Layer<Git> = Layer.succeed(Git, {
  select,
  explain,
  branchPoint,
  trackedChanges,
  committed,
  history,
})
