// Whatever has happened before, the output that a tree is given is what running the steps there would give.
import {
  appendFileSync,
  chmodSync,
  existsSync,
  readdirSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs"
import { afterEach, expect, it, vi } from "vitest"
import { dice, seedsFor } from "../support/dice.ts"
import { read, scratch, write } from "../support/disk.ts"
import { checkout, settings } from "./support.ts"

const MOVES = 30
const TREES = ["one", "two", "deep/three"]
const INSTALLED = "node_modules/dep/index.js"

afterEach(() => void vi.unstubAllEnvs())

it.each(seedsFor("STEPS", 1))("holds through history %i", async (seed) => {
  const { pick, chance } = dice(seed)
  const control = scratch()
  // Halfway through, a step does what the test has left for it.
  const midway = (name) =>
    `if [ -f ${control}/${name} ]; then mv ${control}/${name} ${control}/taken; . ${control}/taken; fi`
  const setup = [
    {
      cmd: `mkdir -p node_modules/dep && printf half > ${INSTALLED} && ${midway("install")} && cat lock lock > ${INSTALLED}`,
      inputs: ["lock"],
      out: ["node_modules"],
    },
    {
      cmd: `mkdir dist && cp src/* dist && ${midway("build")} && cat ${INSTALLED} src/* > dist/all`,
      inputs: ["src"],
      out: ["dist"],
    },
  ]
  const files = { lock: "a", "src/x": "1", "src/y": undefined, other: "" }
  const { go, edit, local, root } = checkout({ ...settings({ cmd: "true", setup }), lock: "a", "src/x": "1" })
  const cache = `${root}/.boxsync/steps`
  const expected = () => ({
    [INSTALLED]: files.lock.repeat(2),
    "dist/x": files["src/x"],
    "dist/y": files["src/y"],
    "dist/all": files.lock.repeat(2) + files["src/x"] + (files["src/y"] ?? ""),
  })
  const story = []

  const ask = async (dest) => {
    const { ok, setup } = await go({ dest }).catch((error) =>
      error._tag === "BoxError" ? { ok: false } : Promise.reject(error),
    )
    story.push(`${dest}: ${setup?.map(({ state }) => state)}`)
    const wasDisturbed = existsSync(`${control}/taken`)
    if (wasDisturbed) return
    expect(ok, story.join("\n")).toBe(true)
    const made = Object.entries(read(`${root}/${dest}`)).filter(([path]) => /^(dist|node_modules)\//.test(path))
    expect(Object.fromEntries(made), story.join("\n")).toEqual(expected())
  }
  const tamper = (file) => {
    if (!existsSync(file)) return
    const { size, atime, mtimeMs } = statSync(file)
    if (chance(0.3)) return chmodSync(file, 0o755)
    if (chance(0.5)) return appendFileSync(file, "more")
    writeFileSync(file, "#".repeat(size))
    return { atime, mtimeMs }
  }
  const entries = () => (existsSync(cache) ? readdirSync(cache).filter((name) => !name.includes("_")) : [])

  const moves = {
    edit: () => {
      const path = pick(Object.keys(files))
      files[path] = pick(path === "src/y" ? ["1", undefined] : ["a", "b", "1"])
      if (files[path] === undefined) rmSync(`${local}/${path}`, { force: true })
      else edit({ [path]: files[path] })
    },
    askAtOnce: () => Promise.all(TREES.map(ask)),
    disturb: async () => {
      const agent =
        "agent=$$; until tr '\\0' ' ' < /proc/$agent/cmdline | grep -q 'agent\\.cjs'; do agent=$(ps -o ppid= -p $agent | tr -d ' '); [ $agent -gt 1 ] || exit 1; done"
      const [name, line] = [
        pick(["install", "build"]),
        pick(["exit 1", "kill -9 $$", "echo edited | tee lock > src/x", `${agent}; kill -9 $agent; exit 1`]),
      ]
      write(control, { [name]: line })
      moves.edit()
      await ask(pick(TREES))
      for (const file of readdirSync(control)) rmSync(`${control}/${file}`)
    },
    writeInTree: () => void tamper(`${root}/${pick(TREES)}/${pick([INSTALLED, "dist/all"])}`),
    forgeUnseen: () => {
      const file = `${root}/${pick(TREES)}/${INSTALLED}`
      const times = tamper(file)
      if (times) utimesSync(file, times.atime, times.mtimeMs / 1000)
    },
    removeFromTree: () =>
      rmSync(`${root}/${pick(TREES)}/${pick(["", "dist", "dist/x", INSTALLED])}`, { recursive: true, force: true }),
    damageCache: () => {
      const entry = pick(entries())
      if (entry)
        rmSync(`${cache}/${entry}/${pick(["", "files.json", "summary.json", "tree/dist/all", `tree/${INSTALLED}`])}`, {
          recursive: true,
          force: true,
        })
    },
    resizeCache: () => void vi.stubEnv("BOXSYNC_CACHE_MB", pick(["0", "0.00001", "100", "100"])),
  }
  for (let move = 0; move < MOVES; move++) {
    const name = pick([...Object.keys(moves), "edit", "edit"])
    story.push(name)
    await moves[name]()
    if (chance(0.7)) await ask(pick(TREES))
  }
})
