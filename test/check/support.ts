import { existsSync, readdirSync, readFileSync } from "node:fs"
import { basename, resolve } from "node:path"
import { check } from "../../src/front/operations/check.ts"
import { client } from "../support/client.ts"
import { repo, scratch, write } from "../support/disk.ts"

export const node_modules = { link: resolve("node_modules") }

/** Logs its run, and ends as the tree's file `rules/KEY` says. */
const PROBE = `cd "$(dirname "$0")"; echo "$BOXSYNC_TREE $1 $PPID" >> "$LOG"
case $(cat "rules/$1" 2>/dev/null) in
  fail) exit 1 ;;
  alternate) exit $(( $(grep -c "^$BOXSYNC_TREE $1 " "$LOG") % 2 )) ;;
  after) ! grep -q "^$BOXSYNC_TREE bystander $PPID$" "$LOG" ;;
esac`

export const rules = (byKey: Record<string, string>) =>
  Object.fromEntries(Object.entries(byKey).map(([key, rule]) => [`rules/${key}`, `${rule}\n`]))

export const probed = (files) => ({ "probe.sh": PROBE, ...files })

/** A `node --test` file whose tests are named for their keys. */
export const nodeTests = (...keys: string[]) =>
  probed({
    "package.json": JSON.stringify({ scripts: { test: "node --test" } }),
    "a.test.js": `const { test } = require("node:test"), { spawnSync } = require("node:child_process")
for (const key of ${JSON.stringify(keys)})
  test(key, () => require("node:assert").equal(spawnSync("sh", ["probe.sh", key]).status, 0, key + " went wrong"))`,
  })

/** The same as a shell script that prints TAP. It starts far sooner, and cannot be narrowed. */
export const tapTests = (...keys: string[]) =>
  probed({
    "tests.sh": `echo 1..${keys.length}; n=0; code=0
for key in ${keys.join(" ")}; do
  n=$((n + 1))
  if sh probe.sh $key; then echo "ok $n $key"; else printf 'not ok %s %s\\n# %s went wrong\\n' $n $key $key; code=1; fi
done
exit $code`,
  })

/** A repository with these files committed and those edits on top, and a box to check it on. */
export const project = (committed, edits = {}, options = {}) => {
  const [folder, root, log] = [write(repo(committed), edits), scratch(), `${scratch()}/log`]
  const { run, fail } = client(options)
  const request = (more = {}) => ({ id: `dir:${root}`, localPath: folder, ...more, env: { LOG: log, ...more.env } })
  const lines = () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : [])
  return {
    folder,
    root,
    log,
    run,
    request,
    dest: `${root}/${basename(folder)}`,
    check: (more = {}, callOptions = {}, signal?) => run(check(request(more), callOptions), signal),
    refusal: (more = {}) => fail(check(request(more))),
    /** How often a test has run in a tree. */
    runsOf: (tree: string, key: string) => lines().filter((line) => line.startsWith(`${tree} ${key} `)).length,
    trees: () =>
      readdirSync(root)
        .filter((name) => name !== ".boxsync")
        .map((name) => name.replace(basename(folder), "dest")),
  }
}

export const codesOf = ({ doubts = [] }) => doubts.map(({ code }) => code)

export const gist = (result) => [result.verdict, ...new Set(codesOf(result))].join(" ")

export const HEAD = 'const { test } = require("node:test"), assert = require("node:assert"), fs = require("node:fs")\n'

/** A `node --test` file, from the body of each test by its name. */
export const nodeFile = (bodies: Record<string, string>) =>
  HEAD +
  Object.entries(bodies)
    .map(([name, body]) => `test(${JSON.stringify(name)}, async (t) => {\n  ${body}\n})\n`)
    .join("")

export const manifest = (scripts, more = {}) => ({ "package.json": JSON.stringify({ scripts, ...more }, undefined, 2) })
