import * as Effect from "effect/Effect"
import type { Ignore } from "ignore"
import { type ExtrasListing, isFolderExtra } from "../../domain/comparison.ts"
import { child, foldersOf, IGNORE_FILE_NAME, type RelPath, relativeTo, TOP } from "../../domain/path.ts"
import type { FoundPath, SelectError, Selection } from "../../domain/selection.ts"
import type { Tree } from "../../domain/tree.ts"

const compile = (text: string): Effect.Effect<Ignore> =>
  Effect.map(
    Effect.promise(() => import("ignore")),
    ({ default: ignore }) => ignore({ ignorecase: false, allowRelativePaths: true }).add(text),
  )

/**
 * The one judge of what is protected in dest, for pruning and for telling what changed there. It goes by the
 * checkout's rules, by the ignore files that the box made, by what steps made there, and by the repositories that it holds.
 */
export class Protection {
  /** A protected folder stands for its contents. */
  readonly paths = new Set<RelPath>()
  /** The box's ignore files that protect something. Pruning one would have the next prune delete all that. */
  readonly ignoreFilesInUse = new Set<RelPath>()
  private readonly boxRules = new Map<RelPath, Ignore>()

  constructor(
    private readonly selection: Pick<Selection, "protects">,
    private readonly wanted: Pick<Tree, "has">,
  ) {}

  /** Judges what the box has listed. Listings come outermost first. */
  judge({ extras, ignoreFiles, written, made }: ExtrasListing): Effect.Effect<void, SelectError> {
    return Effect.gen(this, function* () {
      for (const { folder, text } of ignoreFiles) this.boxRules.set(folder, yield* compile(text))
      // A folder in the way is judged by its contents alone, since an empty one can always go.
      const found = [...extras].flatMap(([path, extra]) =>
        this.wanted.has(path) ? [] : { path, isFolder: isFolderExtra(extra), isOurs: extra === "ours" },
      )
      if (found.length > 0) for (const path of yield* this.selection.protects(found)) this.paths.add(path)
      for (const [path, extra] of extras) if (extra === "repository") this.paths.add(path)
      for (const path of made) if (!this.wanted.has(path)) this.paths.add(path)
      if (this.boxRules.size === 0) return
      const bySyncs = new Set(written)
      for (const one of found) {
        const isOpen = !this.paths.has(one.path) && !bySyncs.has(one.path) && extras.get(one.path) !== "ours"
        const folder = isOpen ? this.folderIgnoring(one) : undefined
        if (folder === undefined) continue
        this.paths.add(one.path)
        this.ignoreFilesInUse.add(child(folder, IGNORE_FILE_NAME))
      }
    })
  }

  /** As in git, the innermost ignore file that says anything of a path decides. */
  private folderIgnoring({ path, isFolder }: FoundPath): RelPath | undefined {
    for (const folder of [TOP, ...foldersOf(path)].reverse()) {
      const verdict = this.boxRules.get(folder)?.test(relativeTo(folder, path) + (isFolder ? "/" : ""))
      if (verdict?.ignored) return folder
      if (verdict?.unignored) break
    }
    return undefined
  }
}
