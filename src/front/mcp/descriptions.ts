// All that an agent knows of boxsync. Clients cut a description at about 2 kB.

export const INSTRUCTIONS = `boxsync runs local code on a box: a sandbox, container or remote machine. The box has its own copy of the files, so after every local edit call sandbox_sync, then sandbox_exec with cwd set to the sync's dest. After NOT SYNCED, or a warning, a run proves nothing about the local code. To learn whether a failure is yours, sync with baseline: "HEAD" or the main branch, and exec with baseline: true. Read the notes of each result: they say what to do next.`

export const SYNC = `Make a folder on a box (a sandbox, container or remote machine) hold the files of a local folder, or send one file. Call it after every local edit, before sandbox_exec: only what differs is sent, so it is cheap.

What goes: in a git checkout, tracked files plus untracked ones that git does not ignore, uncommitted edits included. .git and an untracked node_modules stay home, so install dependencies on the box with sandbox_build. Files that you deleted locally stay on the box, listed in staleInDest, unless prune is true. prune spares ignored files such as node_modules.

Common calls:
- Everything as it is now: {localPath: "/abs/repo", dest: "repo"}
- Only your own edits, in a checkout that others also edit: add commit: "HEAD", alsoPaths: ["src/a.ts"]
- To tell your failures from old ones: add baseline: "HEAD" (or "origin/main"). That revision goes to <dest>-baseline, with dest's node_modules. Then call sandbox_exec with baseline: true.
- An ignored file such as .env: alsoPaths: [".env"] sends just that.
- To see sizes, and what prune would delete: add dryRun: true.

ok: true means the box holds exactly the selected bytes. An error that says NOT SYNCED means it does not: trust no run there until a sync succeeds. Act on the result's notes; a call that a note or error prints can be made as printed.`

export const EXEC = `Run a shell line on a box, and get its exit code and output. It does not sync: call sandbox_sync first if local files changed, and set cwd to that sync's dest.

Example: {cwd: "repo", cmd: "npm test"}

A command that fails is a normal result, with ok: false. Long output keeps its head and tail. There is no stdin, and no state between calls but the files. A timeout or a cancel ends the command and all that it started. Start a server in the background ("npm run dev > dev.log 2>&1 &"): the call returns when the shell does.

With baseline: true, after a sandbox_sync with a baseline, it runs in both trees and gives a verdict: passed, no-new-failures, broken (see onlyMine) or inconclusive. Never take inconclusive for a pass: doubts say how to settle it. Run the tests plainly, with no pipe or &.

If the result has a warning, a sync to this box failed and the command may have run on old files: sync again before you trust it.`

export const BUILD = `Run an install or a build in a synced folder, unless its output is current or in the box's cache. Example: {dir: "repo", cmd: "npm ci", out: ["node_modules"]}`

export const PULL = `Copy a file, or a folder's contents, from a box to this machine: snapshots, lockfiles, generated code, reports. Only what differs is written.

- One file: {path: "repo/package-lock.json", localPath: "/abs/repo/package-lock.json"}
- All that the box changed in a dest since your sync, deletions too: {path: "repo", localPath: "/abs/repo", changed: true}

It refuses, naming them, to overwrite local edits that would be lost. force: true overwrites them and keeps the old content for a week; such edits may be someone else's, so look first. dryRun: true shows what would change. To only read a file on the box, use sandbox_exec with cat.`

export const LIST = `List the boxes that the other tools' id can name, and show which one is used when id is left out. The box "local" is a separate folder on this machine, with no isolation. Only the user can add a box, with boxsync box add.`
