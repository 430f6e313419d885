// Runs the examples in the README and docs/, on a sample project and a temporary box: each `boxsync` line of an `sh`,
// `bash` or `console` block, and each `js` or `ts` block. They must succeed. A `text` block is left alone.
import { spawnSync } from "node:child_process"
import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs"
import { dirname, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { beforeAll, describe, expect, it } from "vitest"
import { wishOf } from "../../src/front/cli/dispatch.ts"
import { boxFor, boxsync, CHECKOUT, start } from "../support/cli.ts"
import { git, repo, scratch, write } from "../support/disk.ts"
import { commands } from "./surface.ts"

const pages = [...readdirSync(CHECKOUT), ...readdirSync(`${CHECKOUT}docs`).map((name) => `docs/${name}`)]
  .filter((path) => path.endsWith(".md"))
  .map((path) => ({ path, text: readFileSync(CHECKOUT + path, "utf8") }))

const blocks = (...languages: string[]) =>
  pages.flatMap(({ path, text }) =>
    [...text.matchAll(/^ *```(\w*)\n(.*?)^ *```/gms)]
      .filter(([, language]) => languages.includes(language))
      .map(([, , code]) => ({ path, code })),
  )

/** In a `console` block, only what follows a prompt is a command. The rest is output. */
const lines = new Set([
  ...blocks("sh", "bash").flatMap(({ code }) => code.match(/(?<=^ *)boxsync [a-z](.*\\\n)*.*/gm) ?? []),
  ...blocks("console").flatMap(({ code }) => code.match(/(?<=^ *\$ )boxsync [a-z](.*\\\n)*.*/gm) ?? []),
])

const home = scratch()
const box = boxFor(`${home}/app`)

beforeAll(async () => {
  const files = { "package.json": '{"scripts":{"test":"exit 0"}}', "src/main.js": "", ".gitignore": ".env\n" }
  const settings = { "boxsync.json": JSON.stringify({ cmd: "true", checks: { types: "node --test" }, setup: [] }) }
  const tests = { "tax.test.js": 'require("node:test").test("adds the tax", () => {})' }
  renameSync(write(repo({ ...files, ...settings, ...tests }), { ".env": "", "dump.sql": "" }), box.cwd)
  git(box.cwd, "update-ref", "refs/remotes/origin/main", "HEAD")
  write(home, {
    "node_modules/boxsync": { link: CHECKOUT },
    "node_modules/effect": { link: `${CHECKOUT}node_modules/effect` },
  })
  await boxsync(["sync", "--baseline", "HEAD"], box)
})

/** The words that a shell would pass to boxsync. With an empty PATH, it starts nothing else that the line names. */
const wordsOf = (line: string) => {
  const script = `PATH=/nonexistent; boxsync() { printf '%s\\0' "$@" >&3; }; ${line}`
  const { output } = spawnSync("sh", ["-c", script], { cwd: box.cwd, stdio: ["ignore", "ignore", "ignore", "pipe"] })
  return String(output[3]).split("\0").slice(0, -1)
}

const parsed = async (words: string[]) => {
  const name = words.slice(0, commands.has(words[0]) ? 1 : 2).join(" ")
  expect([...commands.keys()]).toContain(name)
  return { name, fields: (await Effect.runPromise(wishOf(words))).fields }
}

/** Makes the files, folders and revisions that an example names. */
const stage = (name: string, { localPath = ".", alsoPaths = [], commit, baseline, cwd, path }) => {
  const touch = (...parts: string[]) => {
    const file = resolve(...parts)
    expect(file.startsWith(home) || file.startsWith(box.root), `${file} lies outside the sample`).toBe(true)
    if (!existsSync(file)) write("/", { [file]: "sample" })
  }
  if (name === "pull") touch(box.cwd, dirname(localPath), ".keep")
  touch(...(name === "pull" && path ? [box.root, path] : [box.cwd, localPath]))
  for (const also of alsoPaths) touch(box.cwd, localPath, also)
  for (const tree of cwd ? [cwd, cwd.replace("app", "app-baseline")] : []) touch(box.root, tree, ".keep")
  for (const revision of [commit, baseline])
    if (typeof revision === "string" && !/^(HEAD|main|origin\/main)(\.\.\.HEAD)?$/.test(revision))
      git(box.cwd, "tag", "-f", revision)
}

describe("a command line in the docs", () => {
  it.each([...lines])("%s", async (line) => {
    const words = wordsOf(line)
    const { name, fields } = await parsed(words)
    if (name === "box add")
      expect(await boxsync(words, { env: { BOXSYNC_HOME: scratch() } })).toMatchObject({ code: 0 })
    // The others run until they are stopped, or need the very box that they name.
    if (!["check", "sync", "run", "exec", "pull", "why"].includes(name) || fields.background) return

    stage(name, fields)
    const own = words.slice(0, fields.cmd && words.indexOf("--"))
    const onSampleBox = own.map((word, at) =>
      own[at - 1] === "--box" ? box.id : word.replace(/^(--box=).*/, `$1${box.id}`),
    )
    const cmd =
      fields.cmd === undefined ? [] : ["--", fields.cmd.join(" ") === "npm test" && !fields.cwd ? "npm test" : "true"]
    const { code, stderr } = await boxsync([...onSampleBox, ...cmd], box)
    expect(code, stderr).toBe(0)
  })
})

describe("a program in the docs", () => {
  it.each(blocks("js", "ts").map(({ path, code }, at) => [at + 1, path, code]))("%i, in %s", async (_, __, code) => {
    expect(code, "An example must use the default box").not.toMatch(/\bid:/)
    const { code: exitCode, stderr } = await start(["node", "--input-type=module", "-e", code], box).done
    expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: "" })
  })
})

it("starts the MCP server with known flags in each client's settings", async () => {
  const settings = blocks("json", "toml").flatMap(({ code }) => code.match(/\["mcp".*?\]/g) ?? [])
  const lines = await Promise.all(settings.map((args) => parsed(JSON.parse(args))))
  expect(lines.map(({ name }) => name)).toContain("mcp")
})

it("links only to files that exist", () => {
  const targets = pages.flatMap(({ path, text }) =>
    [...text.matchAll(/\]\(([^#:)]+)(#[^)]*)?\)/g)].map(([, target]) => resolve(CHECKOUT, dirname(path), target)),
  )
  expect(targets).toContain(`${CHECKOUT}docs/reference.md`)
  expect(targets.filter((target) => !existsSync(target))).toEqual([])
})
