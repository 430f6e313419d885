import { on, once } from "node:events"
import { expect, onTestFinished, test } from "vitest"
import { WebSocket } from "ws"
import { BOXSYNC, boxFor, boxsync, boxsyncJson, CHECKOUT, start } from "../support/cli.ts"
import { repo, write } from "../support/disk.ts"
import { eventually, freePort } from "../support/processes.ts"

const mainFile = (text: string) => ({ "main.js": `document.title = "${text}"\nimport.meta.hot.accept()\n` })

test("a Vite dev server runs in the background, and serves and pushes a synced edit through a forwarded port", async () => {
  const files = { ".gitignore": "node_modules\n", "index.html": '<script type="module" src="/main.js"></script>' }
  const [box, port] = [boxFor(repo({ ...files, ...mainFile("first") })), String(await freePort())]
  const vite = [`${CHECKOUT}node_modules/.bin/vite`, "--port", port, "--strictPort"]
  const { json: started } = await boxsyncJson(["run", "--background", "--ready-port", port, "--", ...vite], box)
  const stop = () => boxsync(["jobs", "stop", started.jobId], box)
  onTestFinished(async () => void (await stop()))
  expect(started).toMatchObject({ ok: true, running: true })

  const forward = start([BOXSYNC, "forward", "--json", `0:${port}`], box)
  onTestFinished(async () => void (await (forward.child.kill() && forward.done)))
  const host = `localhost:${await eventually(() => JSON.parse(forward.seen.stdout).ports[0].local)}`
  const get = async (path: string) => (await fetch(`http://${host}${path}`)).text()
  expect(await get("/")).toContain("/@vite/client")
  expect(await get("/main.js")).toContain("first")

  const socket = new WebSocket(`ws://${host}/`, "vite-hmr")
  const messages = on(socket, "message")
  const nextMessage = async () => JSON.parse((await messages.next()).value[0])
  expect(await nextMessage()).toEqual({ type: "connected" })
  write(box.cwd, mainFile("second"))
  expect((await boxsync(["sync"], box)).code).toBe(0)
  expect(await nextMessage()).toMatchObject({ type: "update", updates: [{ path: "/main.js" }] })
  expect(await get("/main.js")).toContain("second")

  const closed = once(socket, "close")
  expect((await stop()).code).toBe(0)
  await closed
  await expect(get("/")).rejects.toThrow("fetch failed")
  const { stdout } = await boxsync(["jobs", "list", "--json"], box)
  expect(JSON.parse(stdout).jobs).toMatchObject([{ jobId: started.jobId, running: false }])
})
