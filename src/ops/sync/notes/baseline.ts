import { baselineOf, shown } from "../../../domain/path.ts"
import { DEFAULT_CLONE_TIMEOUT_MS } from "../../../domain/sync-request.ts"
import { someOf } from "../../../domain/text.ts"
import type { Note, NoteContext } from "./context.ts"
import { bySending, bySyncing } from "./hints.ts"

export const cloneFailed: Note = (context) => {
  const error = context.clone?.error
  if (error === undefined) return undefined
  const cloneTimeoutMs = Math.max(
    DEFAULT_CLONE_TIMEOUT_MS,
    5 * (context.request.cloneTimeoutMs ?? DEFAULT_CLONE_TIMEOUT_MS),
  )
  const cure =
    error.tag === "CloneError"
      ? "Mend that and sync again."
      : `Allow more time${bySyncing(context, { cloneTimeoutMs })}`
  return `${error.tag}: ${error.message}. The baseline has its own files, but nothing of those paths. ${cure}`
}

export const copySkipped: Note = (context) => {
  const { clone, terms } = context
  return (
    clone !== undefined &&
    clone.skipped.length > 0 &&
    `${terms.field("baselineCopy")} skipped what dest lacks: ${someOf(clone.skipped)}. Make it on the box, or send it ` +
      `by name (a folder of ignored files also needs ${terms.field("includeIgnored")})${bySending(context, clone.skipped)}`
  )
}

export const copyKept: Note = ({ clone, terms, remotePath }) =>
  clone !== undefined &&
  clone.kept.length > 0 &&
  `${terms.field("baselineCopy")} left the baseline's own ${someOf(clone.kept)} in place. For dest's version, delete that in ${remotePath} and sync again.`

export const prisma: Note = ({ clone, remotePath }) =>
  clone !== undefined &&
  clone.withPrisma.length > 0 &&
  `The Prisma client in ${someOf(clone.withPrisma)} was generated from dest's schema. If your change touches the schema, run prisma generate in ${remotePath}.`

/** The result's `note`. `dest` is the caller's own tree. */
export const compareNote = ({ terms, boxId, dest }: Pick<NoteContext, "terms" | "boxId" | "dest">): string =>
  `The baseline is in ${baselineOf(dest)}. To tell new failures from old ones, run your tests in both trees, with your ` +
  `own command in place of npm test: ${terms.call("exec", { id: boxId, cwd: shown(dest), baseline: true, cmd: "npm test" })}`
