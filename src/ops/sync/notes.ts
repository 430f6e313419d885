import * as Effect from "effect/Effect"
import type { DepsTrouble } from "../../box/endpoint.ts"
import type { Caller } from "../../domain/caller.ts"
import { type Fix, type Note, notesAmong } from "../../domain/notes.ts"
import { child, shown, under } from "../../domain/path.ts"
import { DEFAULT_MAX_MB, type SyncRequest, syncAgain } from "../../domain/sync-request.ts"
import { toMB } from "../../domain/text.ts"
import { frozenInstall } from "../../ecosystems/node/install.ts"
import { LOCKFILES, NODE_MODULES } from "../../ecosystems/node/lockfiles.ts"
import { Fs } from "../../fs/service.ts"
import { madeOnBoxNotes } from "./box-work.ts"
import { staleOf } from "./report.ts"
import { isFirstSync, type SyncedTree, type TreeTask } from "./task.ts"

// Each list is in the order in which a result shows it: what will make the next run fail comes first.

const MOST_IN_A_FIX = 10
/** A repository of examples can have hundreds of lockfiles. */
const MOST_INSTALLS_NOTED = 3

/** The caller's sync, with these paths added to `alsoPaths`. */
export const sendAlso = (request: SyncRequest, paths: ReadonlyArray<string>): Fix =>
  syncAgain(request, { alsoPaths: [...new Set([...(request.alsoPaths ?? []), ...paths])] })

const pathInStatus = (line: string): string => line.slice("XY ".length)

/** The last commit with every uncommitted file named on top. There is no such call if they are too many to print. */
const sendEditsOnHead = (request: SyncRequest, uncommitted: ReadonlyArray<string>): Fix | undefined => {
  const alsoPaths = [...new Set([...(request.alsoPaths ?? []), ...uncommitted.map(pathInStatus)])]
  return uncommitted.length > MOST_IN_A_FIX
    ? undefined
    : syncAgain(request, { commit: "HEAD", alsoPaths: alsoPaths.length > 0 ? alsoPaths : undefined })
}

/** Files that were not sent, or would not be. */
export const shortfallNotes = (request: SyncRequest, { snapshot, plan, opened, standing }: SyncedTree): Array<Note> => {
  const { mode, isInGit, facts } = snapshot.selection
  const sendMB = toMB(plan.uploadBytes)
  const maxMB = request.maxMB ?? DEFAULT_MAX_MB
  return notesAmong(
    request.dryRun &&
      sendMB > maxMB && {
        code: "past-size-limit",
        sendMB,
        maxMB,
        fix: syncAgain(request, { maxMB: Math.floor(sendMB) + 1 }),
      },
    mode === "paths" &&
      opened.isNew && {
        code: "only-some-paths",
        remotePath: standing.remotePath,
        isInGit,
        fix: syncAgain(request, isInGit ? { commit: "HEAD" } : { alsoPaths: undefined }),
      },
    facts.ignoredFolders.length > 0 && {
      code: "ignored-folders",
      paths: facts.ignoredFolders,
      fix: syncAgain(request, { includeIgnored: true, prune: undefined }),
    },
  )
}

/** `isCloned`: the tree's installs came from another's. */
export const installNotes = ({ id }: SyncRequest, synced: SyncedTree, isCloned: boolean): Array<Note> => {
  const { applied, standing, snapshot, opened } = synced
  const folder = snapshot.selection.mode === "file" ? opened.folder : synced.dest
  const noteOn = (trouble: DepsTrouble): Note => {
    const { dir, lock, detail, state, yarn = 1 } = trouble
    if (state === "unreadable") return { code: "lockfile-unreadable", path: child(dir, lock), lock, detail }
    const cmd = frozenInstall(LOCKFILES[lock], yarn > 1)
    const fix: Fix = { operation: "build", fields: { id, dir: shown(child(folder, dir)), cmd, out: [NODE_MODULES] } }
    const install = { remotePath: under(standing.remotePath, dir), lock, detail, fix }
    return state === "missing"
      ? { code: "install-missing", ...install }
      : { code: "install-stale", ...install, isCloned }
  }
  const rest = applied.deps.slice(MOST_INSTALLS_NOTED).map(({ dir, state }) => `${shown(dir)} (${state})`)
  return notesAmong(
    ...applied.deps.slice(0, MOST_INSTALLS_NOTED).map(noteOn),
    rest.length > 0 && { code: "more-installs", paths: rest },
  )
}

const staleNote = (request: SyncRequest, { plan, snapshot, standing }: SyncedTree): Note | undefined => {
  const stale = staleOf(plan)
  if (stale === undefined) return undefined
  const isDry = request.dryRun === true
  const refusal = snapshot.selection.isInGit ? request.includeIgnored && "includeIgnored" : "outsideGit"
  const offer = plan.madeOnBox.length > 0 || stale.countIsPartial ? "afterPull" : "offered"
  const prune = isDry && request.prune ? "asked" : refusal || offer
  const fix = prune === "offered" ? syncAgain(request, { prune: true }) : undefined
  return {
    code: "stale-files",
    ...stale,
    isPartial: stale.countIsPartial === true,
    remotePath: standing.remotePath,
    isDry,
    prune,
    fix,
  }
}

const historyNotes = ({ history, applied, standing: { remotePath }, snapshot }: SyncedTree): Array<Note> => {
  const { hasRepository, keptBranches = [] } = applied
  const isWhole = snapshot.selection.mode !== "file" && snapshot.selection.mode !== "paths"
  return notesAmong(
    keptBranches.length > 0 && { code: "box-commits-kept", branches: keptBranches, remotePath },
    hasRepository && history === undefined && isWhole && { code: "git-left-behind", remotePath },
  )
}

/** What holds for any tree that a sync fills. */
export const treeNotes = (request: SyncRequest, synced: SyncedTree): Array<Note> => {
  const { mode, facts } = synced.snapshot.selection
  const { ignoredSettings, scriptsNotExecutable, uncommitted } = synced.local
  const { retriedBecause } = synced.standing
  return notesAmong(
    facts.submodulesLeftEmpty.length > 0 && {
      code: "empty-submodules",
      paths: facts.submodulesLeftEmpty,
      fix: syncAgain(request, { submodules: true }),
    },
    facts.lfsPointers.length > 0 && {
      code: "lfs-pointers",
      paths: facts.lfsPointers,
      revision: facts.commitSha ?? "HEAD",
    },
    mode !== "commit" &&
      facts.hiddenBySparse > 0 && {
        code: "sparse-checkout",
        count: facts.hiddenBySparse,
        fix: sendEditsOnHead(request, uncommitted),
      },
    ignoredSettings.length > 0 && {
      code: "settings-ignored",
      paths: ignoredSettings,
      fix: sendAlso(request, ignoredSettings.slice(0, MOST_IN_A_FIX)),
    },
    scriptsNotExecutable.length > 0 && { code: "not-executable", paths: scriptsNotExecutable },
    ...historyNotes(synced),
    staleNote(request, synced),
    uncommitted.length > 0 && {
      code: "uncommitted",
      count: uncommitted.length,
      paths: uncommitted.slice(0, 3).map(pathInStatus),
      isDry: request.dryRun === true,
      fix: sendEditsOnHead(request, uncommitted),
    },
    facts.nestedRepositories.length > 0 && { code: "nested-repositories", paths: facts.nestedRepositories },
    retriedBecause !== undefined && { code: "retried", because: retriedBecause },
  )
}

/** The notes on the caller's own tree. */
export const destNotes = (request: SyncRequest, synced: SyncedTree): Array<Note> => {
  const { opened, standing } = synced
  const { remotePath } = standing
  const { source, lastSource } = opened
  const { mode, folder, project } = synced.snapshot.selection
  return notesAmong(
    ...shortfallNotes(request, synced),
    project.unallowed && { code: "needs-allow", folder, ...project.unallowed },
    ...installNotes(request, synced, false),
    ...madeOnBoxNotes(request, synced),
    ...treeNotes(request, synced),
    mode !== "file" &&
      lastSource !== undefined &&
      lastSource !== source && { code: "other-source", remotePath, source: lastSource },
  )
}

/** What a note that only describes the checkout comes down to. Any other note asks for action until it is taken. */
const gistOf = (note: Note): string | undefined => {
  if (note.code === "uncommitted" || note.code === "sparse-checkout") return note.code
  if (note.code === "devcontainer-left-out") return [note.code, ...note.settings].join("\n")
  return note.code === "nested-repositories" ? [note.code, ...note.paths].join("\n") : undefined
}

/** Leaves out the descriptions that the last sync to this dest has given too. */
export const withoutOldNews = (
  { box, from, request, isPartial }: TreeTask,
  { dest, opened }: SyncedTree,
  notes: ReadonlyArray<Note>,
): Effect.Effect<ReadonlyArray<Note>, never, Fs | Caller> =>
  Effect.gen(function* () {
    if (request.dryRun || isPartial) return notes
    const gists = notes.flatMap((note) => gistOf(note) ?? [])
    const news = yield* (yield* Fs).syncs.newsAmong({ boxKey: box.key, folder: from.folder, dest }, gists)
    return isFirstSync(opened) ? notes : notes.filter((note) => [undefined, ...news].includes(gistOf(note)))
  })
