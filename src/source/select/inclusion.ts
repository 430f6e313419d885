// `include`: ignored files that go along with the rest.

import { readdirSync } from "node:fs"
import * as Effect from "effect/Effect"
import { type InvalidRequestError, refuse } from "../../domain/errors.ts"
import { excluderOf } from "../../domain/glob.ts"
import {
  child,
  enclosing,
  isWithin,
  nameOf,
  parseRelPath,
  type RelPath,
  TOP,
  touchesGit,
  under,
} from "../../domain/path.ts"
import type { Project } from "../../domain/project.ts"
import type { Choice, FoundPath, Selection } from "../../domain/selection.ts"
import { messageOf } from "../../domain/text.ts"
import type { Tree } from "../../domain/tree.ts"
import type { Terms } from "../../domain/voice.ts"
import { NODE_MODULES } from "../../ecosystems/node/lockfiles.ts"
import { ifPresent } from "../../fs/disk.ts"
import { inSlices } from "../../fs/service.ts"
import { splitGlob } from "../project/steps.ts"
import { checkCount, checkName, type Draft, type Selecting } from "./draft.ts"
import { compileGlob } from "./exclusion.ts"
import { type Holdback, isOnDefaultList } from "./rules.ts"

export class Inclusion {
  private readonly seen = new Set<RelPath>()

  constructor(
    /** Whether a glob matches this path, or a folder that holds it. */
    private readonly matches: (path: RelPath) => boolean,
    /** What each glob names before its first wildcard. */
    private readonly bases: ReadonlyArray<RelPath>,
  ) {}

  /** Whether this path would be picked if it were ignored, and was not there when the files were picked. */
  isNews(found: FoundPath): boolean {
    return !this.seen.has(found.path) && this.wants(found)
  }

  /** A file that went because of a glob is stale once it is deleted here. What the box made beside it stays protected. */
  lifts({ by }: Holdback, found: FoundPath): boolean {
    const isIgnored = by === "ignore" || by === "install" || by === "defaults"
    return isIgnored && (found.isFolder || found.isOurs === true) && this.wants(found)
  }

  /** Picks from what git ignores or, outside git, from the folders that stay home. A commit's files win. */
  pick(draft: Draft, committed: Tree): Selecting {
    return Effect.gen(this, function* () {
      const isTaken = (path: RelPath): boolean =>
        enclosing(path, committed) !== undefined || committed.holdsFolder(path)
      // Nothing watches the disk for a commit's selection.
      if (!draft.covers(TOP)) draft.freshness.expire()
      const waiting = draft.isInGit ? yield* draft.listIgnored() : [{ path: TOP, isFolder: true }]
      yield* inSlices(async (slices) => {
        for (const found of waiting) {
          const { path, isFolder } = found
          const isOpen = !draft.isInGit && isFolder && !isOnDefaultList(nameOf(path), true)
          this.seen.add(path)
          if (!(isOpen || this.wants(found)) || touchesGit(path) || draft.exclusion.ruleFor(path, isFolder)) continue
          const place = under(draft.folder, path)
          // No journal watches an ignored folder.
          if (!isOpen) draft.freshness.willRead([isFolder ? `${place}/` : place])
          if (isFolder)
            for (const item of ifPresent(() => readdirSync(place, { withFileTypes: true })) ?? [])
              waiting.push({ path: child(path, item.name), isFolder: item.isDirectory() })
          else if (!draft.fromDisk.has(path) && !isTaken(path)) this.take(draft, path)
          if (slices.isOver()) await slices.pause()
        }
      })
    })
  }

  /** An ignored folder is opened only for a glob that names it, or `*.env` would search every install and build. */
  private wants({ path, isFolder }: FoundPath): boolean {
    const leadsTo = (base: RelPath): boolean =>
      isWithin(base, path) || (base !== TOP && isWithin(path, base) && nameOf(path) !== NODE_MODULES)
    return this.matches(path) || (isFolder && this.bases.some(leadsTo))
  }

  private take(draft: Draft, path: RelPath): void {
    checkName(path)
    checkCount(draft.fromDisk.size + 1)
    draft.fromDisk.set(path, undefined)
    draft.included.add(path)
  }
}

/** A sync of named paths alone does without the project's globs. */
export const loadInclusion = (
  { include = [] }: Choice,
  project: Project,
  mode: Selection["mode"],
  terms: Terms,
): Effect.Effect<Inclusion | undefined, InvalidRequestError> => {
  const globs = [...include, ...(mode === "paths" ? [] : (project.include ?? []))]
  if (globs.length === 0 || mode === "file") return Effect.succeed(undefined)
  return Effect.map(
    Effect.forEach(globs, (glob) =>
      Effect.catchAll(
        Effect.tryPromise(() => compileGlob(glob)),
        ({ cause }) =>
          refuse(
            "include",
            `${terms.set({ include: [glob.slice(0, 200)] })} is no glob: ${messageOf(cause)}. Pass a name such as .env.test, or a path such as fixtures/**/*.bin.`,
          ),
      ),
    ),
    (compiled) =>
      new Inclusion(
        excluderOf(compiled),
        globs.flatMap((glob) => parseRelPath(splitGlob(glob.replace(/^\/+/, ""))[0]) ?? []),
      ),
  )
}
