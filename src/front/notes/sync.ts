import type { Wordings } from "../../domain/notes.ts"
import { plural, someOf } from "../../domain/text.ts"
import { LOCKFILES, type Lockfile } from "../../ecosystems/node/lockfiles.ts"

export const SYNC_NOTES = {
  "past-size-limit": [
    "A dry run found more to upload than maxMB allows.",
    ({ sendMB, maxMB }, { field }) =>
      `A real sync would be refused: it has ${sendMB} MB to upload, and ${field("maxMB")} is ${maxMB}. Ignore or exclude what the box does not need, or raise the limit`,
  ],
  "only-some-paths": [
    "A new dest got the named paths alone.",
    ({ remotePath, isInGit }, { field, set }) =>
      `${remotePath} is new and gets only the paths in ${field("alsoPaths")}: the rest of the project is not there. ${isInGit ? `Add ${set({ commit: "HEAD" })} to put them on top of the last commit` : "To send it all"}`,
  ],
  "ignored-folders": [
    "A named folder is ignored, so nothing in it went.",
    ({ paths }) =>
      `Ignored files stay home, also in a named folder: ${someOf(paths)}. To send all that the named folders hold`,
  ],
  "install-missing": [
    "A folder on the box has a lockfile and no install.",
    ({ remotePath, lock }) =>
      `${remotePath} has ${lock} but no install. "Cannot find module" comes from this, and not from your change. Install`,
  ],
  "install-stale": [
    "An install on the box does not match its lockfile.",
    ({ remotePath, lock, detail, isCloned }) =>
      `${isCloned ? `The baseline's ${lock} wants other versions than ${remotePath} has` : `The install in ${remotePath} does not match ${lock}`}: ${detail}. Install there, which replaces its node_modules`,
  ],
  "lockfile-unreadable": [
    "A lockfile makes no sense, so its install was not checked.",
    ({ path, lock, detail }) =>
      `${path} could not be read (${detail}), so the install was not checked. Mend it, or have ${LOCKFILES[lock as Lockfile]} write it again.`,
  ],
  "more-installs": [
    "More folders have trouble with their install than get a note each.",
    ({ paths }) => `More folders have trouble with their install: ${someOf(paths)}.`,
  ],
  "empty-submodules": [
    "A commit's submodules went as empty folders.",
    ({ paths }) =>
      `A commit's submodules go as empty folders: ${someOf(paths)}. To send them at their recorded commits`,
  ],
  "lfs-pointers": [
    "LFS pointers went in place of their content.",
    ({ paths, revision }) =>
      `LFS pointers go in place of content that is not present here: ${someOf(paths)}. Fetch it, then sync again: git lfs fetch origin ${revision}`,
  ],
  "sparse-checkout": [
    "A sparse checkout hides tracked files.",
    ({ count, fix }, { field }) =>
      `A sparse checkout hides ${plural(count, "tracked file")}, which this sync leaves alone on the box. For the whole tree send a commit, with your edits in ${field("alsoPaths")}${fix ? "" : "."}`,
  ],
  "settings-ignored": [
    "Ignore rules keep build settings such as .env home.",
    ({ paths }) =>
      `Ignore rules keep these settings home: ${someOf(paths, 10)}. They may hold secrets. If the build needs them, send them by name`,
  ],
  "not-executable": [
    "A script went without its executable bit.",
    ({ paths }) => `Not executable: ${someOf(paths)}. Run such a script with bash, or chmod +x it here and sync again.`,
  ],
  "other-source": [
    "The sync before this one came from another checkout.",
    ({ remotePath, source }) =>
      `The last sync to ${remotePath} came from another place (${source}), so two checkouts may be sharing it. Give each its own dest.`,
  ],
  "stale-files": [
    "Dest holds files that are neither selected nor protected.",
    ({ remotePath, count, paths, isPartial, isDry, prune }, { field }) => {
      const found = `${remotePath} has ${isPartial ? "at least " : ""}${plural(count, "stale file")} that this sync does not select: ${someOf(paths, 3, count)}.`
      if (prune === "asked") return `${found} A real sync would delete them.`
      if (prune === "offered") return `${found} To ${isDry ? "see what pruning would do to" : "prune"} them`
      if (prune === "afterPull")
        return `${found} ${field("prune")} deletes them, and keeps what the box made only for a week, so first pull what you want of that.`
      const where = prune === "outsideGit" ? "outside git" : `with ${field("includeIgnored")}`
      return `${found} ${field("prune")} is refused ${where}, so delete them on the box if they are in the way.`
    },
  ],
  uncommitted: [
    "Uncommitted changes went.",
    ({ count, paths, isDry, fix }, { field }) =>
      `${plural(count, "uncommitted change")} ${isDry ? "would go" : "went"} (${someOf(paths, 3, count)}). In a shared checkout that may be someone else's work. Use a worktree of your own, or send the last commit with only your own files in ${field("alsoPaths")}${fix ? ". This call names them all, so take out any that are not yours" : "."}`,
  ],
  "devcontainer-left-out": [
    "Settings of `devcontainer.json` are not applied.",
    ({ settings }) =>
      `Of devcontainer.json, these are not applied: ${someOf(settings, 20)}. Put what the tests need in the Dockerfile, or in a step of boxsync.json.`,
  ],
  "nested-repositories": [
    "Untracked repositories stayed home.",
    ({ paths }) =>
      `Untracked repositories and worktrees stay home: ${someOf(paths)}. If the box needs one, sync it by itself.`,
  ],
  retried: [
    "The connection was cut, and the second try arrived.",
    ({ because }) =>
      `Retried: the upload was sent a second time, and arrived. If that happens often, check the connection. The first try failed: ${because}`,
  ],
  "clone-failed": [
    "Cloning into the baseline failed or ran out of time.",
    ({ tag, message, fix }) =>
      `${tag}: ${message}. The baseline has its own files, but nothing of those paths. ${fix ? "Allow more time" : "Mend that and sync again."}`,
  ],
  "copy-skipped": [
    "Dest lacks a path in baselineCopy.",
    ({ paths }, { field }) =>
      `${field("baselineCopy")} skipped what dest lacks: ${someOf(paths)}. Make it on the box, or send it by name (a folder of ignored files also needs ${field("includeIgnored")})`,
  ],
  "copy-kept": [
    "The baseline has its own version of a path in baselineCopy.",
    ({ paths, remotePath }, { field }) =>
      `${field("baselineCopy")} left the baseline's own ${someOf(paths)} in place. For dest's version, delete that in ${remotePath} and sync again.`,
  ],
  "prisma-client": [
    "The baseline has a Prisma client that was generated from dest's schema.",
    ({ paths, remotePath }) =>
      `The Prisma client in ${someOf(paths)} was generated from dest's schema. If your change touches the schema, run prisma generate in ${remotePath}.`,
  ],
  "baseline-ready": [
    "A sync's note on how to compare with its baseline.",
    ({ dest }) =>
      `The baseline is in ${dest}. To tell new failures from old ones, run your tests in both trees, with your own command in place of npm test`,
  ],
} satisfies Partial<Wordings>
