import { createHash } from "node:crypto"
import { mkdirSync, writeFileSync } from "node:fs"
import { boxsync, warmBoxsync } from "../boxsync.mjs"
import { figure } from "../figure.mjs"
import { metered, syncOnce, verify } from "../measure.mjs"
import { remove, run, script } from "../process.mjs"

const [FILES, COMMITS, SINCE_TAG, ON_BRANCH, EDITS_EACH] = [2000, 20_000, 200, 10, 3]

const lineOf = (seed) => `${createHash("sha1").update(seed).digest("hex")}\n`

/** For `git fast-import`: each commit rewrites one line in each of a few files. The last few are on the branch `work`. */
const historyText = () => {
  const files = Array.from({ length: FILES }, (_, n) => Array.from({ length: 40 }, (_, at) => lineOf(`${n} ${at}`)))
  const put = (n) => `M 100644 inline src/${n % 50}/${n}.txt\ndata <<END\n${files[n].join("")}END\n`
  const parts = []
  for (let at = 1; at <= COMMITS; at++) {
    const branch = at > COMMITS - ON_BRANCH ? "work" : "main"
    const who = `bench <bench@example.invalid> ${1.6e9 + at * 3600} +0000`
    parts.push(`commit refs/heads/${branch}\nmark :${at}\ncommitter ${who}\ndata <<END\nChange ${at}\nEND\n`)
    if (at === 1) parts.push(...files.map((_, n) => put(n)))
    else parts.push(`from :${at - 1}\n`)
    for (let edit = 0; edit < EDITS_EACH; edit++) {
      const n = ((at * EDITS_EACH + edit) * 7919) % FILES
      files[n][at % 37] = lineOf(`${at} ${edit} edit`)
      parts.push(put(n))
    }
    if (at % 1000 === 1000 - SINCE_TAG) parts.push(`tag v${at}\nfrom :${at}\ntagger ${who}\ndata 0\n`)
  }
  return parts.join("")
}

const longHistory = async ({ folder }) => {
  const path = `${folder}/sources/history`
  await remove(path)
  mkdirSync(path, { recursive: true })
  writeFileSync(`${path}.import`, historyText())
  const fill = 'git init -q -b main && git fast-import --quiet < "$1" && rm "$1" && git checkout -q work'
  await run(script(fill, `${path}.import`), { cwd: path })
  return { name: "history", path }
}

const sameAnswers = async (here, there) => {
  const ask = (cwd) => run(script("git describe --tags --dirty && git diff HEAD && git diff main...HEAD"), { cwd })
  await verify(here, there)
  if ((await ask(here)) !== (await ask(there))) throw new Error(`git answers otherwise in ${there}`)
}

export const history = async (bench) => {
  const tree = await longHistory(bench)
  const [plain, withGit] = [boxsync(bench, tree), boxsync(bench, tree, { flags: ["--git"], place: "git" })]
  const firstBytes = async (tool) => {
    await tool.forget()
    return (await metered(bench, () => syncOnce(tool, "slow"))).bytes
  }
  // The first connection of all also carries the agent.
  await firstBytes(plain)
  const extra = (await firstBytes(withGit)) - (await firstBytes(plain))
  await sameAnswers(tree.path, withGit.copy)

  const client = await warmBoxsync(bench, tree, "slow")
  const sync = () => client.sync({ git: true })
  await client.forget()
  writeFileSync(`${tree.path}/src/0/0.txt`, "edit\n", { flag: "a" })
  await sync()
  await sync()
  const same = await metered(bench, sync)
  await run(script("git -c user.name=bench -c user.email=bench@example.invalid commit -qam edit"), { cwd: tree.path })
  const committed = await metered(bench, sync)
  await sameAnswers(tree.path, client.copy)
  return [
    figure(`Bytes that --git adds to a first sync, ${COMMITS} commits`, "bytes", { boxsync: extra }, { most: 2 ** 20 }),
    figure("No change, warm, with git, slow link", "ms", { boxsync: same.ms }),
    figure("Round trips that a commit adds, warm", "count", { boxsync: committed.trips - same.trips }, { most: 1 }),
    figure("Bytes after a commit, warm, with git", "bytes", { boxsync: committed.bytes }),
  ]
}
