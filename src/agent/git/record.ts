// `.git/boxsync.json` marks a repository as boxsync's own, and tells what the last sync left in it.
import { createHash } from "node:crypto"
import { mkdirSync, readdirSync, writeFileSync } from "node:fs"
import * as v from "valibot"
import { lstatIfPresent, quietly, readTextIfPresent, writeWhole } from "../../fs/disk.ts"
import { Id } from "../../wire/fields.ts"
import type { BoxGit } from "./box-git.ts"

const Refs = v.array(v.tuple([v.string(), v.string()]))

const RepositoryRecord = v.object({
  version: v.literal(1),
  /** The client's stamp, and the fingerprint of the repository that was made for it. An update that was cut short leaves neither. */
  stamp: v.optional(Id),
  fingerprint: v.optional(Id),
  tips: v.array(Id),
  withheld: v.optional(Id),
  /** Whether any sync has kept blobs home. */
  isPartial: v.optional(v.boolean()),
  tags: v.optional(Id),
  tagRefs: Refs,
  /** The names of all refs that syncs have set. No other is ever deleted. */
  refNames: v.array(v.string()),
})
export type RepositoryRecord = v.InferOutput<typeof RepositoryRecord>

export const BLANK: RepositoryRecord = { version: 1, tips: [], tagRefs: [], refNames: [] }

const fileIn = (gitDir: string): string => `${gitDir}/boxsync.json`

export const isOwnRepository = (folder: string): boolean =>
  lstatIfPresent(`${folder}/.git`)?.isDirectory() === true && lstatIfPresent(fileIn(`${folder}/.git`)) !== undefined

/** An empty `.git` is what a sync leaves that is killed just as it starts on one. */
export const isForeignRepository = (folder: string): boolean => {
  const stats = lstatIfPresent(`${folder}/.git`)
  return (
    stats !== undefined &&
    !isOwnRepository(folder) &&
    !(stats.isDirectory() && readdirSync(`${folder}/.git`).length === 0)
  )
}

/** One that cannot be read costs a larger upload. */
export const readRecord = (gitDir: string): RepositoryRecord =>
  quietly(() => v.parse(RepositoryRecord, JSON.parse(readTextIfPresent(fileIn(gitDir)) ?? ""))) ?? BLANK

export const writeRecord = (gitDir: string, record: RepositoryRecord): void => {
  mkdirSync(gitDir, { recursive: true })
  // The mark comes before any other file, also before the draft of the record.
  writeFileSync(fileIn(gitDir), "", { flag: "a" })
  writeWhole(fileIn(gitDir), JSON.stringify(record), 0o644)
}

/** Changes when somebody on the box commits, checks out, tags or stages, and not when git only refreshes its index. */
export const fingerprintOf = async (git: BoxGit): Promise<string> => {
  const files = ["HEAD", "shallow", "config"].map((name) => readTextIfPresent(`${git.gitDir}/${name}`))
  const listings = await Promise.all([git.run(["show-ref"], "", [1]), git.run(["ls-files", "-z", "--stage", "-v"])])
  return listings
    .reduce((hash, listing) => hash.update(listing), createHash("sha1").update(JSON.stringify(files)))
    .digest("hex")
}
