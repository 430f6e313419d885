import { fork, spawn } from "node:child_process"
import { once } from "node:events"
import { appendFileSync, readFileSync } from "node:fs"
import { createInterface } from "node:readline"
import { remove, run, script } from "./process.mjs"

export const commandOf = ({ dist }) => [process.execPath, `${dist}/boxsync.cjs`]

const MAX_MB = 10_000
const TOKEN = "a-token-for-this-benchmark-only"

/** One tree's box and local state. Rows that use one name share them. */
const placeOf = ({ folder, home }, tree, name) => {
  const root = `${folder}/copies/${tree.name}/${name}`
  const env = { ...process.env, BOXSYNC_HOME: `${root}-home`, BOXSYNC_TOKEN: TOKEN }
  const forget = async () => {
    await run(script('mkdir -p "$1" && find "$1" -mindepth 1 -delete', root))
    await remove(env.BOXSYNC_HOME)
    await run(script('mkdir -p "$2/cache" && cp -a "$1"/cache/code-* "$2/cache"', home, env.BOXSYNC_HOME))
  }
  return { root, env, forget, copy: `${root}/tree` }
}

/** Leaves the compiled code that a user's earlier syncs, of any tree, would have left. `forget` keeps only that. */
export const compileCommand = async (bench) => {
  const { folder } = bench
  const source = `${folder}/sources/small`
  await run(script('mkdir -p "$1" && git init -q "$1"', source))
  for (let round = 0; round < 3; round++) {
    appendFileSync(`${source}/file`, "edit")
    await run([...commandOf(bench), "sync", source, "--box", `ssh://fast${folder}/copies/small`])
  }
}

/** The one-shot command, as a tool like the peers. `host` is an ssh host or a URL. */
export const boxsync = (bench, tree, { name = "boxsync", flags = [], place = "boxsync" } = {}) => {
  const { root, ...rest } = placeOf(bench, tree, place)
  const argv = (host) => {
    const box = host.includes("://") ? host : `ssh://${host}${root}`
    return [...commandOf(bench), "sync", tree.path, "tree", "--box", box, "--max-mb", String(MAX_MB), ...flags]
  }
  return { name, root, argv, ...rest }
}

/** The command as users have it, with a resident process. That ends with the row. */
export const residentBoxsync = (bench, tree) => {
  const tool = boxsync(bench, tree, { name: "boxsync, resident", place: "resident" })
  const env = { ...tool.env, BOXSYNC_RESIDENT: "1" }
  const resident = (...words) => run([...commandOf(bench), "resident", ...words], { env })
  bench.cleanup.add(() => resident("stop"))
  const residentKB = async () => {
    const { pid } = JSON.parse(await resident("status", "--json"))
    return Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1])
  }
  return { ...tool, env, residentKB }
}

const nextMessage = (child) =>
  new Promise((resolve, reject) => {
    const died = (code) => reject(new Error(`The library client exited with ${code}`))
    child.once("exit", died).once("message", (message) => {
      child.off("exit", died)
      resolve(message)
    })
  })

/** A running library client. Its calls give `{ms, result, clientKB}`, and reject unless the result is `ok`. */
export const warmBoxsync = async (bench, tree, host, { name = "boxsync, warm", place = "warm", variables } = {}) => {
  const { root, env, copy, forget } = placeOf(bench, tree, place)
  const child = fork(new URL("warm-client.mjs", import.meta.url), [bench.dist], { env: { ...env, ...variables } })
  const exited = once(child, "exit")
  const close = () => {
    if (child.connected) child.disconnect()
    return exited
  }
  bench.cleanup.add(close)
  await nextMessage(child)
  const call = async (operation, request) => {
    child.send({ operation, request: { id: `ssh://${host}${root}`, ...request } })
    const answer = await nextMessage(child)
    if (!answer.result?.ok) throw new Error(answer.error ?? JSON.stringify(answer.result))
    return answer
  }
  return {
    name,
    root,
    copy,
    forget,
    close,
    sync: (fields) => call("sync", { localPath: tree.path, dest: "tree", maxMB: MAX_MB, ...fields }),
    run: (fields) => call("run", { localPath: tree.path, dest: "tree", ...fields }),
    check: (fields) => call("check", { localPath: tree.path, dest: "tree", maxMB: MAX_MB, ...fields }),
    exec: (cmd, fields) => call("exec", { cmd, ...fields }),
    forward: (port) => call("forward", { ports: [port] }),
  }
}

/** Serves a tool's root over HTTP, and gives the URL. */
export const serve = async (bench, { root, env }) => {
  const [node, cli] = commandOf(bench)
  const child = spawn(node, [cli, "serve", "--root", root, "--port", "0"], { env, stdio: ["ignore", "pipe", 2] })
  bench.cleanup.add(() => child.kill())
  for await (const line of createInterface(child.stdout)) {
    const url = /http:\/\/\S+/.exec(line)?.[0]
    if (url !== undefined) return url
  }
  throw new Error("boxsync serve printed no URL")
}
