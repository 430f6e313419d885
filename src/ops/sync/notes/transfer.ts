import { DEFAULT_MAX_MB } from "../../../domain/sync-request.ts"
import { plural, someOf } from "../../../domain/text.ts"
import type { Note } from "./context.ts"
import { bySyncing, tense } from "./hints.ts"

const RELOADS = /(^|\/)(package\.json|vite\.config\.[^/]+|tsconfig[^/]*|\.env[^/]*)$/

export const pastSizeLimit: Note = (context) => {
  const { request, sendMB, terms } = context
  const maxMB = request.maxMB ?? DEFAULT_MAX_MB
  return (
    request.dryRun &&
    sendMB > maxMB &&
    `A real sync would be refused: it has ${sendMB} MB to upload, and ${terms.field("maxMB")} is ${maxMB}. ` +
      `Ignore or exclude what the box does not need, or raise the limit${bySyncing(context, { maxMB: Math.floor(sendMB) + 1 })}`
  )
}

export const reload: Note = (context) => {
  const settings = context.wasNew || context.isBaseline ? [] : context.changed.filter((path) => RELOADS.test(path))
  return (
    settings.length > 0 &&
    `${someOf(settings)} ${tense(context, "changed", "would change")}, so a running dev server reloads or restarts, and page state is lost.`
  )
}

export const notExecutable: Note = ({ scriptsNotExecutable }) =>
  scriptsNotExecutable.length > 0 &&
  `Not executable: ${someOf(scriptsNotExecutable)}. Run such a script with bash, or chmod +x it here and sync again.`

export const staleFiles: Note = (context) => {
  const { stale, request, selection, terms } = context
  if (stale === undefined || stale.count === 0) return undefined
  const count = `${stale.countIsPartial ? "at least " : ""}${plural(stale.count, "stale file")}`
  const found = `${context.remotePath} has ${count} that this sync does not select: ${someOf(stale.paths, 3, stale.count)}.`
  if (request.dryRun && request.prune) return `${found} A real sync would delete them.`
  if (!selection.isInGit || request.includeIgnored) {
    const where = selection.isInGit ? `with ${terms.field("includeIgnored")}` : "outside git"
    return `${found} ${terms.field("prune")} is refused ${where}, so delete them on the box if they are in the way.`
  }
  return `${found} To ${tense(context, "prune", "see what pruning would do to")} them${bySyncing(context, { prune: true })}`
}

export const retried: Note = ({ retriedBecause }) =>
  retriedBecause !== undefined &&
  `Retried: the upload was sent a second time, and arrived. The first try failed: ${retriedBecause}`

export const otherSource: Note = ({ otherSource, remotePath, isBaseline }) =>
  otherSource !== undefined &&
  !isBaseline &&
  `The last sync to ${remotePath} came from another place (${otherSource}), so two checkouts may be sharing it. Give each its own dest.`
