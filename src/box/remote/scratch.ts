import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { RelPath } from "../../domain/path.ts"
import { ScratchRemoved, TreeNews } from "../../wire/scratch-messages.ts"
import type { BoxFault } from "../endpoint.ts"
import type { Link } from "../link.ts"

/** After this long the caller is let go, and the box finishes by itself. */
const REMOVAL_MS = 10_000

export const holdScratchOn = (link: Link, dest: RelPath, id: string): Effect.Effect<void, BoxFault, Scope.Scope> =>
  Effect.acquireRelease(link.send({ type: "holdScratch", dest, id }), () =>
    Effect.andThen(link.send({ type: "release" }), link.receive(ScratchRemoved)).pipe(
      Effect.interruptible,
      Effect.timeout(REMOVAL_MS),
      Effect.ignore,
    ),
  )

export const watchTreeOn = (link: Link, tree: RelPath): Effect.Effect<Effect.Effect<boolean, BoxFault>, BoxFault> =>
  Effect.as(
    link.send({ type: "watchTree", tree }),
    Effect.map(
      Effect.andThen(link.send({ type: "treeNews" }), link.receive(TreeNews)),
      ({ hasChanged = false }) => hasChanged,
    ),
  )
