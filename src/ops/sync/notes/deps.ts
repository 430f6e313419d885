import { LOCKFILES } from "../../../domain/lockfiles.ts"
import { child, shown, under } from "../../../domain/path.ts"
import { someOf } from "../../../domain/text.ts"
import type { DepsTrouble } from "../../../wire/clone-messages.ts"
import type { NoteContext } from "./context.ts"
import { byRunning } from "./hints.ts"

/** A repository of examples can have hundreds of lockfiles. */
const MOST_NOTED = 3

const installCommand = ({ lock, yarn = 1 }: DepsTrouble): string => {
  const manager = LOCKFILES[lock]
  if (manager === "npm") return "npm ci"
  return `${manager} install ${manager === "yarn" && yarn > 1 ? "--immutable" : "--frozen-lockfile"}`
}

const missing = (context: NoteContext, trouble: DepsTrouble): string =>
  `${under(context.remotePath, trouble.dir)} has ${trouble.lock} but no install. "Cannot find module" comes from this, ` +
  `and not from your change. Install${byRunning(context, trouble.dir, installCommand(trouble))}`

const stale = (context: NoteContext, trouble: DepsTrouble): string => {
  const folder = under(context.remotePath, trouble.dir)
  const found = context.isBaseline
    ? `The baseline's ${trouble.lock} wants other versions than ${folder} has`
    : `The install in ${folder} does not match ${trouble.lock}`
  return `${found}: ${trouble.detail}. Install there, which replaces its node_modules${byRunning(context, trouble.dir, installCommand(trouble))}`
}

const unreadable = (_: NoteContext, { dir, lock, detail }: DepsTrouble): string =>
  `${child(dir, lock)} could not be read (${detail}), so the install was not checked. Mend it, or have ${LOCKFILES[lock]} write it again.`

const BY_STATE = { missing, stale, unreadable }

export const depsNotes = (context: NoteContext): Array<string> => {
  const notes = context.deps.slice(0, MOST_NOTED).map((trouble) => BY_STATE[trouble.state](context, trouble))
  const rest = context.deps.slice(MOST_NOTED).map(({ dir, state }) => `${shown(dir)} (${state})`)
  return rest.length === 0 ? notes : [...notes, `More folders have trouble with their install: ${someOf(rest)}.`]
}
