import { closeSync, readdirSync, readSync } from "node:fs"
import * as Effect from "effect/Effect"
import { type Entry, isExecutable, isFile } from "../../domain/entry.ts"
import { SENT_PATHS_SHOWN } from "../../domain/limits.ts"
import type { RelPath } from "../../domain/path.ts"
import type { SelectError, Selection, Source } from "../../domain/selection.ts"
import { ifPresent } from "../../fs/disk.ts"
import { openToRead } from "../../fs/hash.ts"
import { inSlices, onDisk } from "../../fs/service.ts"
import { decodeNames, spellOut } from "../../git/records.ts"
import type { Scan } from "../../source/scan/scan.ts"
import type { Comparison } from "./compare.ts"
import type { Plan } from "./plan.ts"
import type { Task } from "./task.ts"
import { openSources } from "./transfer.ts"

/** What the result tells of the local side. It is found out before dest changes, since git may fail at it. */
export interface Remarks {
  readonly isFirstSync: boolean
  readonly skipped: ReadonlyArray<string>
  readonly uncommitted: ReadonlyArray<string>
  readonly ignoredSettings: ReadonlyArray<RelPath>
  readonly scriptsNotExecutable: ReadonlyArray<RelPath>
}

const SCRIPT = /(^|\/)(gradlew|mvnw)$|\.sh$/

const startOf = (source: Source): Buffer => {
  if (typeof source !== "string") return source
  const start = Buffer.alloc(2)
  const fd = ifPresent(() => openToRead(source))
  try {
    if (fd !== undefined) readSync(fd, start)
  } finally {
    if (fd !== undefined) closeSync(fd)
  }
  return start
}

const findScripts = (
  task: Task,
  selection: Selection,
  { wanted }: Comparison,
  { changed }: Plan,
): Effect.Effect<ReadonlyArray<RelPath>, SelectError> =>
  Effect.gen(function* () {
    const lacksTheBit = (entry: Entry): boolean => isFile(entry) && !isExecutable(entry)
    const suspects = changed
      .filter((path) => SCRIPT.test(path) && lacksTheBit(wanted.get(path) as Entry))
      .slice(0, SENT_PATHS_SHOWN)
    if (suspects.length === 0) return []
    const sourceOf = yield* openSources(task, selection, suspects)
    return yield* inSlices(async () => {
      const scripts: Array<RelPath> = []
      for (const path of suspects) {
        const hasShebang = startOf(await sourceOf(path)).toString("latin1", 0, 2) === "#!"
        if (hasShebang || !path.endsWith(".sh")) scripts.push(path)
      }
      return scripts
    })
  }).pipe(Effect.scoped)

const skippedNames = ({ selection, tree }: Scan): Array<string> =>
  selection.mode === "file"
    ? []
    : readdirSync(selection.folder, "buffer")
        .map((name) => decodeNames(name) as RelPath)
        .filter((name) => name !== ".git" && !tree.has(name) && !tree.holdsFolder(name))
        .map(spellOut)
        .sort()

export const remarkOn = (
  task: Task,
  scan: Scan,
  comparison: Comparison,
  plan: Plan,
): Effect.Effect<Remarks, SelectError> =>
  Effect.gen(function* () {
    const { selection } = scan
    const isFirstSync = comparison.opened.isNew || comparison.opened.source === undefined
    return {
      isFirstSync,
      skipped: yield* onDisk(() => skippedNames(scan)),
      uncommitted: yield* selection.uncommitted(scan.tree),
      ignoredSettings: isFirstSync && task.twin === undefined ? yield* selection.ignoredSettings : [],
      scriptsNotExecutable: yield* findScripts(task, selection, comparison, plan),
    }
  })
