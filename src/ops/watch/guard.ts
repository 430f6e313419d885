import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { Box } from "../../box/service.ts"
import type { Caller } from "../../domain/caller.ts"
import type { RelPath } from "../../domain/path.ts"
import type { RulesCopy, SelectError, Selection } from "../../domain/selection.ts"
import type { Snapshot } from "../../domain/snapshot.ts"
import { someOf } from "../../domain/text.ts"
import type { Fs } from "../../fs/service.ts"
import { ObstacleError } from "../sync/failure.ts"
import type { SyncPlan } from "../sync/plan.ts"
import type { SyncGuard } from "../sync/task.ts"

/** How many versions of the rules are remembered: the first, and the latest. */
const MOST_VERSIONS = 16
const MOST_CLEARED = 100_000

interface RulesVersion {
  readonly rules: RulesCopy
  readonly isInGit: boolean
  /** When the watch first saw other rules in their place. */
  goneAt: number | undefined
}

const refusal = (hasLostGit: boolean, sent: ReadonlyArray<RelPath>, pruned: ReadonlyArray<RelPath>): ObstacleError => {
  const harm = [
    ...(sent.length === 0 ? [] : [`send ${someOf(sent)}`]),
    ...(pruned.length === 0 ? [] : [`delete ${someOf(pruned)} on the box`]),
  ].join(", and ")
  const what = hasLostGit ? "The folder is no longer in git" : "An ignore rule has gone"
  return new ObstacleError({
    message: harm === "" ? `${what}, so no ignore rule would apply.` : `${what}, so watch would ${harm}.`,
    cure: `Watch goes on once ${hasLostGit ? ".git" : "the rule"} is back. If you mean this, run a sync yourself`,
  })
}

/**
 * Keeps a watch from lifting a protection. Rules come and go unasked during a rebase or a branch switch, so every
 * version that the watch has seen keeps counting, until the user runs a sync without it.
 */
export class ProtectionGuard implements SyncGuard {
  private versions: Array<RulesVersion> = []
  /** The selection whose rules were copied last. */
  private copied: Selection | undefined
  private approved: Snapshot | undefined
  /** Files that no version ignores, so that editing them starts no git. */
  private readonly cleared = new Set<RelPath>()

  /** `lastUserSync` tells when the user's last sync of the same files began. */
  constructor(private readonly lastUserSync: Effect.Effect<number, never, Box | Fs | Caller>) {}

  observe({ selection }: Snapshot): Effect.Effect<void, SelectError> {
    return Effect.gen(this, function* () {
      if (selection === this.copied || selection.mode === "file") return
      const rules = yield* selection.copyRules
      const now = yield* Clock.currentTimeMillis
      const others = this.versions.filter((version) => version.rules.key !== rules.key)
      if (others.length === this.versions.length) this.cleared.clear()
      for (const version of others) version.goneAt ??= now
      if (others.length >= MOST_VERSIONS) others.splice(1, 1)
      this.versions = [...others, { rules, isInGit: selection.isInGit, goneAt: undefined }]
      this.copied = selection
    })
  }

  approve(snapshot: Snapshot, { changed, deletions }: SyncPlan): ReturnType<SyncGuard["approve"]> {
    return Effect.gen(this, function* () {
      const { selection } = snapshot
      const syncedAt = yield* this.lastUserSync
      this.versions = this.versions.filter(({ goneAt }) => goneAt === undefined || goneAt > syncedAt)
      // A tracked file that the watch sent may go again, whatever another branch ignores.
      const wasTracked = (path: RelPath): boolean =>
        !!this.approved?.tree.has(path) && this.approved.selection.overridesIgnore(path)
      const sent = yield* this.onceProtected(changed, selection.overridesIgnore)
      const pruned = yield* this.onceProtected([...deletions.keys()], wasTracked)
      const hasLostGit = !selection.isInGit && this.versions.some(({ isInGit }) => isInGit)
      if (hasLostGit || sent.length + pruned.length > 0) {
        // A commit's selection outlives a change to the rules, so the next try must copy them again.
        this.copied = undefined
        return yield* refusal(hasLostGit, sent, pruned)
      }
      this.approved = snapshot
    })
  }

  /** The latest version is asked too: the files may have been listed in a moment when it was away. */
  private onceProtected(
    files: ReadonlyArray<RelPath>,
    overridesIgnore: (file: RelPath) => boolean,
  ): Effect.Effect<Array<RelPath>, SelectError> {
    return Effect.gen(this, function* () {
      const found = new Set(files.filter((file) => this.versions.some(({ rules }) => rules.excludes(file))))
      const open = files.filter((file) => !this.cleared.has(file) && !overridesIgnore(file))
      for (const { rules } of this.versions) for (const file of yield* rules.ignored(open)) found.add(file)
      if (this.cleared.size > MOST_CLEARED) this.cleared.clear()
      for (const file of open) if (!found.has(file)) this.cleared.add(file)
      return [...found].sort()
    })
  }
}
