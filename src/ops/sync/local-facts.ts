import * as Effect from "effect/Effect"
import { type Entry, isExecutable, isFile } from "../../domain/entry.ts"
import { SENT_PATHS_SHOWN } from "../../domain/limits.ts"
import type { RelPath } from "../../domain/path.ts"
import type { SelectError } from "../../domain/selection.ts"
import type { Snapshot } from "../../domain/snapshot.ts"
import type { Tree } from "../../domain/tree.ts"

/** What the result tells of the local side. It is found out before dest changes, since git may fail at it. */
export interface LocalFacts {
  readonly skipped: ReadonlyArray<string>
  /** `git status` lines. */
  readonly uncommitted: ReadonlyArray<string>
  readonly ignoredSettings: ReadonlyArray<RelPath>
  readonly scriptsNotExecutable: ReadonlyArray<RelPath>
}

const SCRIPT = /(^|\/)(gradlew|mvnw)$|\.sh$/

export const observe = (
  snapshot: Snapshot,
  wanted: Tree,
  changed: ReadonlyArray<RelPath>,
  seeksSettings: boolean,
): Effect.Effect<LocalFacts, SelectError> =>
  Effect.gen(function* () {
    const { selection, tree } = snapshot
    const lacksTheBit = (entry: Entry): boolean => isFile(entry) && !isExecutable(entry)
    const suspects = changed
      .filter((path) => SCRIPT.test(path) && lacksTheBit(wanted.get(path) as Entry))
      .slice(0, SENT_PATHS_SHOWN)
    const scripts = suspects.length === 0 ? [] : yield* snapshot.scriptsAmong(suspects)
    return {
      skipped: yield* snapshot.skipped,
      uncommitted: yield* selection.uncommitted(tree),
      ignoredSettings: seeksSettings ? yield* selection.ignoredSettings : [],
      scriptsNotExecutable: suspects.filter((path) => !path.endsWith(".sh") || scripts.includes(path)),
    }
  })
