import * as fs from "node:fs"
import { expect, it, onTestFinished } from "vitest"
import { boxsync } from "../support/cli.ts"
import { repo, scratch, write } from "../support/disk.ts"
import { project } from "./support.ts"

const modeOf = (path: string) => (fs.statSync(path).mode & 0o7777).toString(8)

it("closes a root that it makes, and its own folders on this machine", async () => {
  const top = scratch()
  const place = { cwd: repo({ a: "1" }), env: { BOXSYNC_HOME: `${top}/home` } }
  // With a Node of its own, a box is reached through a shell, and the agent's install makes the root.
  await boxsync(["box", "add", "installed", `dir:${top}/installed`, "--node", process.execPath], place)
  for (const box of [`dir:${top}/plain`, "installed"])
    expect(await boxsync(["sync", "--box", box], place)).toMatchObject({ code: 0 })
  const made = ["plain", "plain/.boxsync", "installed", "installed/.boxsync", "home/cache", "home/config", "home/data"]
  expect(made.filter((path) => modeOf(`${top}/${path}`) !== "700")).toEqual([])
})

it("closes its state in a root that is open, and each new tree of a private checkout", async () => {
  const { root, dest, sync } = project({ "src/a": "1" })
  fs.chmodSync(root, 0o2775)
  fs.mkdirSync(`${root}/.boxsync`)
  await sync({ baseline: "HEAD" })
  const modes = () => [root, `${root}/.boxsync`, dest, `${dest}-baseline`, `${dest}/src`].map(modeOf)
  expect(modes()).toEqual(["2775", "2700", "2700", "2700", "2755"])

  fs.chmodSync(dest, 0o2755)
  fs.rmSync(`${root}/.boxsync`, { recursive: true })
  await sync()
  expect(modes()).toEqual(["2775", "2700", "2755", "2700", "2755"])
})

it("closes a new tree that is written beside its place, or that gets only history", async () => {
  const { root, sync } = project({ a: "1" })
  fs.mkdirSync(`${root}/shared`)
  fs.chmodSync(`${root}/shared`, 0o2775)
  await sync({ dest: "shared/app" })
  await sync({ dest: "bare", localPath: repo(), git: true })
  expect([`${root}/shared/app`, `${root}/bare`].map(modeOf)).toEqual(["2700", "700"])
})

it("leaves open the tree of a checkout that others can read, and no other", async () => {
  const top = fs.mkdtempSync("/tmp/bx-open-")
  onTestFinished(() => fs.rmSync(top, { recursive: true }))
  const { root, sync } = project()
  const localPath = `${write(top, { "shop/a": "" })}/shop`
  await sync({ localPath, dest: "closed-above" })
  fs.chmodSync(top, 0o711)
  await sync({ localPath, dest: "open" })
  expect([`${root}/closed-above`, `${root}/open`].map(modeOf)).toEqual(["700", "755"])
})
