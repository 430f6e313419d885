import * as fs from "node:fs"
import { expect, it } from "vitest"
import { boxsync } from "../support/cli.ts"
import { commit, git, scratch, write } from "../support/disk.ts"
import { eventually } from "../support/processes.ts"
import { startWatch, warm } from "./support.ts"

const watching = async (place, fields = {}) => {
  const { of, until } = startWatch(place, fields)
  await until("synced", 1)
  const complaints = () => of("notSynced").map(({ error }) => error.message)
  return {
    complaints,
    paused: (text: string) => eventually(() => expect(complaints()).toContainEqual(expect.stringContaining(text))),
    flows: async (name = "later") => {
      write(place.local, { [name]: "flows" })
      await eventually(() => expect(place.onBox()[name]).toBe("flows"))
    },
  }
}

it("neither sends nor prunes while a rebase stops before the commit that ignores them", async () => {
  const place = warm({ a: "base" })
  const { local, dest, onBox } = place
  git(local, "checkout", "-qb", "topic")
  commit(local, { a: "topic" })
  commit(local, { ".gitignore": ".env\ndata/\n" })
  git(local, "checkout", "-q", "main")
  commit(local, { a: "main" })
  git(local, "checkout", "-q", "topic")
  write(local, { ".env": "secret" })
  write(dest, { "data/db": "rows" })
  const { paused, flows } = await watching(place, { prune: true })
  expect(() => git(local, "rebase", "main")).toThrow()
  await paused("An ignore rule has gone, so watch would send .env, and delete data/db on the box.")
  git(local, "rebase", "--abort")
  await flows()
  expect(onBox()).toEqual({ ".gitignore": ".env\ndata/\n", a: "topic", "data/db": "rows", later: "flows" })
})

it("waits while .git is away", async () => {
  const place = warm({ ".gitignore": ".env\n" })
  const away = `${scratch()}/git`
  write(place.local, { ".env": "secret" })
  const { paused, flows } = await watching(place)
  fs.renameSync(`${place.local}/.git`, away)
  await paused("The folder is no longer in git, so watch would send .env.")
  fs.renameSync(away, `${place.local}/.git`)
  await flows()
  expect(place.onBox()).not.toHaveProperty([".env"])
})

it.each([
  [".boxsyncignore", { ".boxsyncignore": "d/secret" }],
  [".git/info/exclude", { ".git/info/exclude": "secret" }],
  ["d/.gitignore", { "d/.gitignore": "*" }],
  ["d/.git", {}],
])("does not send what %s kept home, once that has gone", async (gone, rules) => {
  const place = warm({ a: "" })
  write(place.local, { "d/secret": "", ...rules })
  if (gone === "d/.git") git(`${place.local}/d`, "init", "-q")
  const { paused } = await watching(place)
  fs.renameSync(`${place.local}/${gone}`, `${scratch()}/gone`)
  await paused("would send d/secret.")
  expect(place.onBox()).not.toHaveProperty(["d/secret"])
})

it("holds back a file that appears after its rule went, until the user runs the printed sync", async () => {
  const place = warm({ ".gitignore": "*.log\n" })
  const { complaints, paused, flows } = await watching(place)
  await flows(".gitignore")
  write(place.local, { "a.log": "" })
  await paused("would send a.log.")
  const printed = JSON.parse(/run a sync yourself: sync\((.*)\)$/.exec(complaints().at(-1))[1])
  await boxsync(["sync", printed.localPath, printed.dest, "--box", printed.id])
  await flows("b.log")
})

it("keeps a baseline and a commit going, and does not prune beside a commit for a rule that went", async () => {
  const place = warm({ ".gitignore": "data/\n", a: "" })
  await (await watching(place, { baseline: "HEAD", dest: "app" })).flows()
  write(place.root, { "head/data/db": "rows" })
  const { paused } = await watching(place, { commit: "HEAD", dest: "head", prune: true })
  commit(place.local, { ".gitignore": "" })
  await paused("would delete data/db on the box.")
  await place.sync({ commit: "HEAD", dest: "head" })
  await eventually(() => expect(place.onBox("head")).not.toHaveProperty(["data/db"]))
})

it("lets tracked and named files come and go, whatever a rule once said", async () => {
  const place = warm({ ".gitignore": "gen/\n" })
  const { complaints, flows } = await watching(place)
  await flows(".gitignore")
  const blob = git(place.local, "hash-object", "-w", ".gitignore")
  git(place.local, "update-index", "--add", "--cacheinfo", `100644,${blob},gen/x`)
  await flows("gen/x")
  git(place.local, "rm", "-qf", "gen/x")
  await eventually(() => expect(place.onBox()).not.toHaveProperty(["gen/x"]))
  expect(complaints().join()).not.toContain("ignore rule")

  const local = write(scratch(), { "dist/a": "" })
  const named = { ...place, local, onBox: () => place.onBox("named") }
  await (await watching(named, { localPath: local, dest: "named", alsoPaths: ["dist"] })).flows("dist/b")
})
