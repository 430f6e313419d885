// All that an agent knows of boxsync. Clients cut a description at about 2 kB, and all tools share 14,000 characters.

export const INSTRUCTIONS = `boxsync runs local code on a box: a sandbox, container or remote machine. The box has its own copy of the files, so use sandbox_run, which syncs first, to run your edits. A result with running: true is no result yet: collect it with sandbox_jobs. After NOT SYNCED, or a warning, a run proves nothing about the local code. To learn whether your change is good, or a failure is yours, use sandbox_check. Read the notes of each result: they say what to do next, and a call that they print can be made as printed.`

export const SYNC = `Make a folder on a box (a sandbox, container or remote machine) hold a local folder's files. Only what differs is sent: in git, all that is not ignored, uncommitted edits too, but not .git or node_modules. Files that you deleted stay, in staleInDest, unless you prune.
Only your edits, in a shared checkout: commit: "HEAD", alsoPaths: ["src/a.ts"]. An ignored file: alsoPaths: [".env"].
After NOT SYNCED, trust no run there until a sync succeeds.`

export const EXEC = `Run a shell line on a box, without syncing: {cwd: "repo", cmd: "npm test"}. A failure is ok: false. Long output keeps its two ends; sandbox_jobs has the rest. For a server, pass background and readyPort.
With baseline it gives a verdict: passed, no-new-failures, broken (see onlyMine) or inconclusive, which is no pass (see doubts). Use no pipe or & then.
A warning means that it may have run on old files.`

export const RUN = `Sync, set up, then run a shell line in dest: the usual way to try your edits on a box. {localPath: "/abs/repo", cmd: "npm test"}. Fields are as in sandbox_sync and sandbox_exec.`

export const CHECK = `Is my change good? One call: {localPath: "/abs/repo"}. It syncs, installs and runs the tests. If any fail, it compares with where you branched off and reruns them, so old and flaky failures are not yours.
ok (passed, no-new-failures) means that you broke no test. It does not mean that the task is done, that an old failure is fixed, or that a test runs your code. Asked to fix a test? Name it in expect: then it is not ok until that test passes.
broken: failures has each message. inconclusive is no pass: see doubts. The old tests run on your code too, so skipping or weakening one shows in oldTests. Tell the user of a warning.`

export const JOBS = `Every command is a job. list them, read one's whole logs, wait for the result of a call that gave running: true, or stop one.`

export const BUILD = `Run an install or a build in a synced folder, unless its output is current or in the box's cache. Example: {dir: "repo", cmd: "npm ci", out: ["node_modules"]}`

export const PULL = `Copy a file, or a folder's contents, from a box to this machine. All that a command changed, deletions too: {path: "repo", localPath: "/abs/repo", changed: true}. It refuses to overwrite local edits, which may be someone else's: look before you force.`

export const LIST = `List the boxes that id can name. "local" is a folder on this machine, with no isolation. Only the user can add one. id "a,b" is a group: run and check fill {index}/{total} in cmd, one shard on each box.`
