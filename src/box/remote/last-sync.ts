import { readFileSync } from "node:fs"
import * as Cache from "effect/Cache"
import * as Data from "effect/Data"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import { Caller } from "../../domain/caller.ts"
import type { Extras } from "../../domain/comparison.ts"
import type { RelPath } from "../../domain/path.ts"
import type { Tree } from "../../domain/tree.ts"
import { keyOf, quietly, randomId, writeWhole } from "../../fs/disk.ts"
import { findHome } from "../../fs/home.ts"
import { nameSync, type SyncName, syncedFolder } from "../../fs/synced.ts"
import { NO_ID, StoredTree } from "../../fs/table-file.ts"
import { digestOf, EXTRAS } from "../../wire/sync-messages.ts"

const MOST_IN_MEMORY = 16

/** The tree that was last sent, under the id by which both sides know it. */
export interface BaseTree {
  readonly tree: Tree
  readonly id: string
}

/**
 * What this machine remembers of the last sync from one folder to one dest. Forgetting costs one longer comparison, so
 * trouble with it never fails a sync.
 */
export class LastSync {
  private readonly whole: StoredTree
  /** The box's last list of extras, as it was on the wire. */
  private listed: Buffer | undefined

  constructor(
    private readonly stem: string,
    private readonly name: SyncName,
  ) {
    this.whole = new StoredTree(`${stem}.tree`)
  }

  base(): BaseTree | undefined {
    const base = this.whole.read()
    return base.id === NO_ID ? undefined : base
  }

  keepWhole({ tree, id }: BaseTree): void {
    nameSync(this.stem, this.name)
    quietly(() => this.whole.save(tree, id))
  }

  /** Only a pull reads this, to tell what it may overwrite. */
  keepPart(part: Tree): void {
    nameSync(this.stem, this.name)
    const stored = new StoredTree(`${this.stem}-parts.tree`)
    quietly(() => stored.save(stored.read().tree.with(part.toMap()), randomId()))
  }

  /** They count only if the box vouches for the digest. */
  extras(): { readonly extras: Extras; readonly digest: string } | undefined {
    this.listed ??= quietly(() => readFileSync(`${this.stem}.extras`)) ?? Buffer.alloc(0)
    const { listed } = this
    return listed.length === 0
      ? undefined
      : quietly(() => ({ extras: EXTRAS.decode(listed), digest: digestOf(listed) }))
  }

  keepExtras(extras: Extras): void {
    nameSync(this.stem, this.name)
    const listed = EXTRAS.encode(extras)
    if (!this.listed?.equals(listed)) quietly(() => writeWhole(`${this.stem}.extras`, listed))
    this.listed = listed
  }
}

export type LastSyncs = (boxKey: string, localFolder: string, dest: RelPath) => Effect.Effect<LastSync, never, Caller>

export const makeLastSyncs: Effect.Effect<LastSyncs> = Effect.map(
  Cache.make({
    capacity: MOST_IN_MEMORY,
    timeToLive: Duration.infinity,
    lookup: ({ stem, ...name }: SyncName & { readonly stem: string }) => Effect.succeed(new LastSync(stem, name)),
  }),
  (cache) => (boxKey, folder, dest) =>
    Effect.flatMap(Caller, ({ env }) =>
      cache.get(
        Data.struct({ stem: `${syncedFolder(findHome(env), boxKey, folder)}/${keyOf(dest)}`, boxKey, folder, dest }),
      ),
    ),
)
