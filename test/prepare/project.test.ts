import { execFileSync } from "node:child_process"
import { existsSync, readFileSync, rmSync } from "node:fs"
import * as JSONSchema from "effect/JSONSchema"
import { describe, expect, it } from "vitest"
import { ProjectFile } from "../../src/domain/project.ts"
import { pull } from "../../src/front/operations/pull.ts"
import { allow, init } from "../../src/front/operations/setup.ts"
import { why } from "../../src/front/operations/sync.ts"
import { readProject } from "../../src/source/project/project.ts"
import { boxFor, boxsync } from "../support/cli.ts"
import { client } from "../support/client.ts"
import { git, read, repo, scratch, write } from "../support/disk.ts"
import { checkout, counter, settings } from "./support.ts"

const reading = (content) => {
  const folder = write(scratch(), { "boxsync.json": content })
  return client()
    .run(readProject(folder))
    .then(
      ({ file: _, ...project }) => project,
      (error) => error.message.split("cannot be used: ")[1],
    )
}

describe("the project file", () => {
  const value = {
    cmd: "echo é",
    env: { TZ: "UTC" },
    setup: [{ dir: "sdk", cmd: "make", inputs: ["src/**"], out: ["dist"] }],
  }
  const text = JSON.stringify(value, undefined, 2)

  it.each([
    ["with a BOM and CRLF", `\uFEFF${text.replaceAll("\n", "\r\n")}\r\n\r\n`],
    ["on one line", JSON.stringify(value)],
    ["with tabs and blank lines", `\n\n${JSON.stringify(value, undefined, "\t")}`],
    ["with comments and trailing commas", `// Tests.\n${text.replace('"UTC"', '"UTC", /* always */')}`],
    ["with other spellings of its paths", text.replace('"sdk"', '"./sdk/"').replace('"dist"', '"./dist/"')],
  ])("is the same %s", async (_, content) => {
    const plain = await reading(text)
    expect(plain).toMatchObject({ cmd: "echo é", steps: [{ dir: "sdk", out: ["dist"] }] })
    expect(await reading(content)).toEqual(plain)
  })

  const step = (fields) => `{"setup": [\r\n{"cmd": "a"},\r\n{"cmd": "b",\r\n${fields}}]}`
  it.each([
    ['{\n"cmd": "a"\n"shell": "b"}', "line 3: this is not JSON"],
    ['{\n"cmd": "a",\n"cmd": "b"}', "line 3: cmd is given twice"],
    ['{\n"box": "ssh://host"}', "line 2: box is no known key"],
    ['{\n"dest": "app"}', "line 2: dest is no known key"],
    ['{"env": {\n"PORT": 80}}', "line 2: env.PORT must be a text in quotes"],
    ['{\n"env": {"A-B": ""}}', 'line 2: env has the name "A-B"'],
    ['{\n"git": "yes"}', 'line 2: git must be true, false or "full"'],
    ['{\n"include": ".env"}', "line 2: include must be a list"],
    ['{"include": ["a",\n"../secret"]}', "line 2: include[1] must be a glob of files inside"],
    ['{"services": {\n"db": {}}}', "line 2: services.db.cmd is required"],
    ["[]", "line 1: the file must be an object"],
    [step('"dir": "../other"'), "line 4: setup[1].dir must be a folder inside"],
    [step('"dir": "/srv"'), "line 4: setup[1].dir must be a folder inside"],
    ...[".", "..", "/srv", "~/x", ".git/hooks"].map((out) => [
      step(`"out": ["${out}"]`),
      "line 4: setup[1].out[0] must be a path below",
    ]),
    ...["../x", "/srv/*", "*/../../x", "!x"].map((glob) => [
      step(`"inputs": ["${glob}"]`),
      "line 4: setup[1].inputs[0] must be a glob",
    ]),
    [
      '{"setup": [{"cmd": "npm ci"},\n{"cmd": "b", "out": ["node_modules"]}]}',
      "line 2: setup[1].out covers node_modules",
    ],
    [Buffer.from(`\uFEFF${text}`, "utf16le"), "it is not UTF-8"],
    [Buffer.from(text, "latin1"), "it is not UTF-8"],
    [" ".repeat(300_000), "it is larger than 256 KB"],
  ])("names the fault in sample %#", async (content, fault) => {
    expect(await reading(content)).toContain(fault)
  })

  it("is not read through a link that leaves the checkout, or from a pipe", async () => {
    const other = write(scratch(), { file: '{"secret": 1}' })
    expect(await reading({ link: `${other}/file` })).toBe("it is a link that leads out of the checkout.")
    const folder = scratch()
    execFileSync("mkfifo", [`${folder}/boxsync.json`])
    expect((await client().fail(readProject(folder))).message).toContain("not a file")
  })

  it("has its JSON Schema in the package", async () => {
    const schema = { title: "boxsync.json", ...JSONSchema.make(ProjectFile) }
    await expect(`${JSON.stringify(schema, undefined, 2)}\n`).toMatchFileSnapshot("../../boxsync.schema.json")
  })

  it("has none of its commands run by sync, pull, why, init, allow or a dry run", async () => {
    const { tick, runs } = counter()
    const file = { cmd: tick, shell: "sh", setup: [{ cmd: tick }], services: { db: { cmd: tick } } }
    const { sync, go, run, request, local } = checkout(settings(file))
    await sync({ baseline: "HEAD" })
    await run(pull({ id: request().id, path: "app", localPath: local }))
    await run(why({ localPath: local, paths: ["boxsync.json"] }))
    await expect(run(init({ localPath: local }))).rejects.toThrow("exists")
    await run(allow({ localPath: local }))
    await go({ dryRun: true })
    expect(runs()).toBe(0)
  })
})

describe("include", () => {
  const IGNORED = {
    ".env": "1",
    ".env.test": "2",
    "web/.env.test": "3",
    "data/deep/a.bin": "4",
    "data/b.txt": "5",
    "node_modules/x/.env.test": "6",
  }
  const ignoring = (file, options = {}) => {
    const it = checkout({ ".gitignore": ".env*\ndata\nnode_modules\n", "web/index": "", ...settings(file) }, options)
    it.edit(IGNORED)
    const sent = (dest?) =>
      Object.keys(it.onBox(dest))
        .filter((path) => path in IGNORED)
        .sort()
    return { ...it, sent, allow: () => it.run(allow({ localPath: it.local })) }
  }

  it("sends nothing, nor does git, until the user has allowed those very values", async () => {
    const { sync, sent, allow, edit, dest, local, run } = ignoring(
      { include: [".env.test"], git: true },
      { isLongLived: true },
    )
    const before = await sync({ baseline: "HEAD" })
    expect([sent(), sent("app-baseline"), existsSync(`${dest}/.git`)]).toEqual([[], [], false])
    expect(before.notes[before.noteCodes.indexOf("needs-allow")]).toMatch(/\.env\.test.*git history.*boxsync allow/)

    expect(await allow()).toMatchObject({ include: [".env.test"], git: true })
    expect((await sync({ baseline: "HEAD" })).noteCodes ?? []).not.toContain("needs-allow")
    expect(existsSync(`${dest}/.git`)).toBe(true)
    expect([sent(), sent("app-baseline")]).toEqual(Array(2).fill([".env.test", "web/.env.test"]))
    expect((await run(why({ localPath: local, paths: [".env.test"] }))).paths[0]).toMatchObject({
      sent: true,
      reason: expect.stringContaining("include"),
    })

    edit(settings({ include: [".env.test", ".env"], git: "full" }))
    expect((await sync()).noteCodes).toContain("needs-allow")
    expect(sent()).toEqual([".env.test", "web/.env.test"])
    expect(await run(readProject(local))).toMatchObject({
      git: undefined,
      unallowed: { include: [".env"], git: "full" },
    })
  })

  it("is allowed for one checkout alone", async () => {
    await ignoring({ include: [".env"] }).allow()
    const other = ignoring({ include: [".env"] })
    await other.sync()
    expect(other.sent()).toEqual([])
  })

  it("needs no consent as a field, yields to exclude, and follows no link", async () => {
    const { sync, sent, edit, onBox } = ignoring({})
    edit({ "data/out": { link: write(scratch(), { "c.bin": "outside" }) } })
    const result = await sync({ include: ["data/**/*.bin", "data/out/c.bin", ".env*"], exclude: ["web"] })
    expect([sent(), onBox()["data/out/c.bin"]]).toEqual([[".env", ".env.test", "data/deep/a.bin"], undefined])
    expect(result).not.toHaveProperty("uncommitted")
  })

  it("finds a file in a folder that holds nothing else, and spares what the box made", async () => {
    const { sync, edit, onBox, dest, local } = ignoring({})
    edit({ "new/deep/.env.test": "7" })
    write(dest, { ".env.box": "made", "data/box.bin": "made" })
    await sync({ include: [".env.*", "data"] })
    rmSync(`${local}/data`, { recursive: true })
    await sync({ include: [".env.*", "data"], prune: true })
    expect(onBox()).toMatchObject({ "new/deep/.env.test": "7", ".env.box": "made", "data/box.bin": "made" })
    expect(onBox()["data/deep/a.bin"]).toBeUndefined()
  })

  it("keeps up in a warm process, in both trees", async () => {
    const { go, edit, local, onBox } = ignoring({}, { isLongLived: true })
    const fields = { cmd: "true", baseline: "HEAD", include: [".env.*", "data"] }
    for (let round = 0; round < 3; round++) await go(fields)
    for (const [path, text] of [
      [".env.new", "new"],
      ["data/deep/a.bin", "edited"],
      ["data/deep/c", "new"],
      [".env.test", undefined],
    ]) {
      if (text === undefined) rmSync(`${local}/${path}`)
      else edit({ [path]: text })
      await go(fields)
      expect([onBox()[path], onBox("app-baseline")[path]]).toEqual([text, text])
      await go(fields)
    }
  })
})

describe("init", () => {
  const written = async (files) => {
    const localPath = repo({ ".gitignore": "dist\n.env\n", ...files })
    const { noteCodes } = await client().run(init({ localPath }))
    return { ...JSON.parse(readFileSync(`${localPath}/boxsync.json`, "utf8")), noteCodes }
  }
  const manifest = (fields) => JSON.stringify({ dependencies: { a: "1" }, ...fields })
  const installed = (cmd, more = {}) => ({ ...more, cmd, out: ["node_modules"] })

  it.each([
    [
      {
        "package.json": manifest({ scripts: { test: "t", build: "b" }, main: "./dist/a.js", bin: "bin/a" }),
        "package-lock.json": "",
        "bin/a": "",
      },
      { cmd: "npm test", setup: [installed("npm ci"), { cmd: "npm run build", out: ["dist"] }] },
    ],
    [
      {
        "package.json": "{}",
        "pnpm-workspace.yaml": "",
        "pnpm-lock.yaml": "",
        "p/a/package.json": manifest({ scripts: { test: "t", build: "b" }, files: ["dist"] }),
      },
      {
        cmd: "pnpm -r --no-bail run test",
        setup: [installed("pnpm install --frozen-lockfile"), { cmd: "pnpm -r run build", out: ["p/a/dist"] }],
      },
    ],
    [
      {
        "package.json": manifest({ scripts: { test: "t", build: "b" } }),
        "web/package.json": "{}",
        "web/bun.lock": "",
        "examples/a/package.json": "{}",
        "examples/a/yarn.lock": "",
      },
      {
        cmd: "npm test",
        setup: [installed("npm install --no-package-lock"), installed("bun install --frozen-lockfile", { dir: "web" })],
        noteCodes: ["build-left-out"],
      },
    ],
    [
      { "pyproject.toml": "", "uv.lock": "" },
      { cmd: "uv run pytest", setup: [{ cmd: "uv sync --locked", out: [".venv"] }] },
    ],
    [{ "go.mod": "" }, { cmd: "go test ./..." }],
    [{ readme: "" }, { noteCodes: ["no-test-command"] }],
  ])("writes what it finds in sample %#", async (files, expected) => {
    expect(await written(files)).toEqual(expected)
  })
})

it("makes a box the default of one checkout, below BOXSYNC_BOX and --box", async () => {
  const local = repo({ "sub/a": "" })
  const [chosen, other] = [boxFor(local), boxFor(local)]
  await boxsync(["box", "add", "chosen", chosen.id])
  expect((await boxsync(["box", "use", "chosen"], { cwd: `${local}/sub` })).code).toBe(0)
  expect((await boxsync(["box", "use", "unknown"], { cwd: local })).code).not.toBe(0)
  const ran = await boxsync(["run", local, "app", "--", "pwd"])
  expect([ran.stdout, ran.stderr]).toEqual([`${chosen.root}/app\n`, expect.stringContaining("chosen")])
  expect((await boxsync(["exec", "--", "pwd"], { cwd: `${local}/sub` })).stdout).toBe(`${chosen.root}\n`)
  expect((await boxsync(["exec", "--", "pwd"], other)).stdout).toBe(`${other.root}\n`)
  const defaultIn = async (cwd) =>
    JSON.parse((await boxsync(["box", "list", "--json"], { cwd })).stdout).boxes.find((box) => box.default).id
  expect([await defaultIn(local), await defaultIn(scratch())]).toEqual(["chosen", "local"])
  expect(Object.keys(read(local, ".git"))).toEqual(["sub/a"])

  const worktree = scratch()
  git(local, "worktree", "add", "--detach", worktree)
  expect(await defaultIn(`${worktree}/sub`)).toBe("chosen")
  await boxsync(["box", "use", "local"], { cwd: worktree })
  expect([await defaultIn(worktree), await defaultIn(local)]).toEqual(["local", "chosen"])
})
