import * as fs from "node:fs"
import { describe, expect, test } from "vitest"
import { MB } from "../../src/domain/limits.ts"
import { toMB } from "../../src/domain/text.ts"
import { checkBox } from "../../src/front/operations/boxes.ts"
import { check } from "../../src/front/operations/check.ts"
import { exec } from "../../src/front/operations/exec.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { client, named } from "../support/client.ts"
import { makeCutter } from "../support/cutter.ts"
import { repo, scratch, write } from "../support/disk.ts"
import { isLeftToSoak, lacksProgram } from "../support/needs.ts"
import { BUILD, lacksNodeless, nodeless } from "../support/nodeless.ts"
import { eventually } from "../support/processes.ts"

const script = (text: string) => ({ text: `#!/bin/sh\n${text}\n`, mode: 0o755 })

const hiding = (file: string) => [file, `/usr${file}`].flatMap((path) => ["--ro-bind", "/dev/null", path])

const nodelessBox = async (...options: string[]) => {
  const [root, cutter] = [scratch(), makeCutter()]
  const id = await named({ root: "/work", command: [...cutter.argv, ...nodeless(root, ...options)] })
  const folder = `${root}/.boxsync/runtime`
  return {
    id,
    root,
    folder,
    cutter,
    installed: () => (fs.existsSync(folder) ? fs.readdirSync(folder) : []),
    failure: () => client().fail(checkBox({ id })),
    /** Connects anew, and tells what had to be sent. */
    sends: async () => {
      expect((await client().run(checkBox({ id }))).ok).toBe(true)
      const { length } = cutter.passed()
      return length >= BUILD.archiveBytes ? "runtime" : length > 1000 && length < MB ? "agent" : length
    },
  }
}

const NOTHING = expect.toSatisfy((bytes) => bytes < 1000)

describe.skipIf(lacksNodeless())("a box with no Node and no network", () => {
  describe("that has been given the runtime", () => {
    const BUN_OPTIONS = "--preload=/nowhere.js"
    let made: ReturnType<typeof nodelessBox>
    const theBox = () => {
      made ??= nodelessBox(
        "--setenv",
        "BUN_OPTIONS",
        BUN_OPTIONS,
        "--chdir",
        "/work",
        "--ro-bind",
        process.execPath,
        "/tmp/real-node",
      )
      return made
    }

    test("got it once, after a cut upload that left nothing", async () => {
      const { id, cutter, sends, failure, installed, root } = await theBox()
      cutter.cutAfter(3 * MB)
      expect(await failure()).toMatchObject({
        reason: "cut",
        message: expect.stringMatching(/was cut.*runtime.*Try again|runtime was cut short/s),
      })
      await eventually(() => expect(installed()).toEqual([]))

      const shown = []
      await client().run(
        sync(
          { id, localPath: repo({ a: "" }), dest: "first" },
          { progressMs: 50, onProgress: (step) => shown.push(step) },
        ),
      )
      expect(shown).toContainEqual(
        expect.objectContaining({
          message: expect.stringMatching(/uploading a runtime/),
          totalMB: toMB(BUILD.archiveBytes),
        }),
      )
      expect(await sends()).toEqual(NOTHING)
      expect(installed()).toEqual([expect.stringMatching(/^boxsync-/)])
      expect((await client().run(checkBox({ id }))).runtime).toMatch(/^Bun \d/)
      fs.rmSync(`${root}/.boxsync/agent`, { recursive: true })
      expect(await sends()).toBe("agent")
    })

    test("shows commands and jobs nothing of it", async () => {
      const { id, root } = await theBox()
      write(root, { ".env": "FROM_DOTENV=1\n", "bunfig.toml": 'preload = ["/nowhere.js"]\n' })
      const { run } = client()
      const cmd =
        "env | grep -Ev '^(GIT_|PATH=)' | sort; echo $PATH | grep boxsync; command -v bun || command -v node; ls -A /tmp; echo end"
      const variables = `BUN_OPTIONS=${BUN_OPTIONS}\nHOME=/home/box\nPWD=/work`
      for (const more of [{}, { background: true, readyLog: "end" }])
        expect((await run(exec({ id, cmd, ...more }))).stdout).toBe(`${variables}\nreal-node\nend\n`)
    })

    test.skipIf(lacksProgram("pytest-3"))("checks a pytest project", async () => {
      const { id } = await theBox()
      const committed = {
        "pytest.ini": "",
        ".gitignore": "__pycache__\n",
        "sums.py": "def add(a, b):\n    return a + b\n",
        "test_sums.py":
          "from sums import add\ndef test_add():\n    assert add(1, 2) == 3\ndef test_old():\n    assert False\n",
      }
      const localPath = write(repo(committed), { "sums.py": "def add(a, b):\n    return a - b\n" })
      const checked = () => client().run(check({ id, localPath, cmd: "python3 -m pytest", setup: false }))
      expect(await checked()).toMatchObject({
        verdict: "broken",
        onlyMine: [expect.stringContaining("test_add")],
        alreadyFailing: [expect.stringContaining("test_old")],
      })
      write(localPath, { "sums.py": "def add(a, b):\n    return b + a\n" })
      expect(await checked()).toMatchObject({ ok: true, onlyMine: [] })
    })

    test("keeps no journal, so a warm client sees a write that raises no event", async () => {
      const { id, root } = await theBox()
      const { run } = client({ isLongLived: true })
      const files = Object.fromEntries(Array.from({ length: 1001 }, (_, n) => [`f${n}`, "mine"]))
      const request = { id, localPath: write(scratch(), files), dest: "warm" }
      for (let round = 0; round < 3; round++) await run(sync(request))
      const cmd = "cat /proc/[0-9]*/fdinfo/* 2>/dev/null | grep -c ^inotify"
      expect((await run(exec({ id, cmd }))).stdout).toBe("0\n")
      fs.linkSync(`${root}/warm/f7`, `${root}/elsewhere`)
      fs.writeFileSync(`${root}/elsewhere`, "else")
      expect(await run(sync(request))).toMatchObject({ ok: true, sentPaths: ["f7"] })
    })

    test.skipIf(isLeftToSoak)("gets it again when it is damaged", async () => {
      const { folder, installed, sends } = await theBox()
      await sends()
      const file = `${folder}/${installed()[0]}`
      fs.rmSync(file)
      write("/", { [file]: { text: "\x7fELF", mode: 0o755 } })
      expect([await sends(), await sends()]).toEqual(["runtime", NOTHING])
    })

    test("turns to a Node that is installed later", async () => {
      const { id, root } = await theBox()
      write(root, { "bin/node": script('exec /tmp/real-node "$@"') })
      const { node, runtime } = await client().run(checkBox({ id }))
      expect([node, runtime]).toEqual([process.version, undefined])
    })
  })

  test.for([
    ["FreeBSD amd64", "platform", /no runtime for its platform.*It is FreeBSD amd64.*Install Node 18/s],
    ["Linux riscv64", "platform", /It is Linux riscv64/],
  ])("is told that %s has no runtime", async ([system, runtime, words]) => {
    const { root, failure } = await nodelessBox()
    write(root, { "bin/uname": script(`echo ${system}`) })
    expect(await failure()).toMatchObject({ reason: "unreachable", runtime, message: expect.stringMatching(words) })
    expect(fs.readdirSync(root)).toEqual(["bin"])
  })

  test("does not keep a runtime that changed on its way", async () => {
    const { root, failure, installed } = await nodelessBox()
    write(root, { "bin/gzip": script("/bin/gzip -dc | { head -c 90000000; echo; head -c 1 >/dev/null; cat; }") })
    expect((await failure()).message).toMatch(/damaged on its way/)
    await eventually(() => expect(installed()).toEqual([]))
  })

  describe.skipIf(isLeftToSoak)("in the soak", () => {
    test("takes the runtime from several clients at once", async () => {
      const { id, installed } = await nodelessBox()
      const results = await Promise.all([1, 2, 3].map(() => client().run(checkBox({ id }))))
      expect([results.map(({ ok }) => ok), installed().length]).toEqual([[true, true, true], 1])
    })

    test("is shown why the runtime cannot run", async () => {
      const library = `/lib/${process.arch === "x64" ? "x86_64" : "aarch64"}-linux-gnu/libdl.so.2`
      const { failure, installed } = await nodelessBox(...hiding(library))
      expect(await failure()).toMatchObject({ runtime: "unrunnable", message: expect.stringContaining("libdl.so.2") })
      await eventually(() => expect(installed()).toEqual([]))
    })

    test("takes it unpacked if it has no gzip", async () => {
      const { sends, cutter } = await nodelessBox(...hiding("/bin/gzip"))
      await sends()
      expect(cutter.passed().length).toBeGreaterThan(BUILD.bytes)
    })
  })
})
