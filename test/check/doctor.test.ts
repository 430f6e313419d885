import { existsSync } from "node:fs"
import { expect, test } from "vitest"
import { doctor } from "../../src/front/operations/check.ts"
import { boxsync } from "../support/cli.ts"
import { client } from "../support/client.ts"
import { repo, scratch, write } from "../support/disk.ts"
import { manifest } from "./support.ts"

test("tells on one screen what a check would do, and runs none of the project's code", async () => {
  const mark = `${scratch()}/ran`
  const scripts = { test: `touch ${mark}`, preinstall: `touch ${mark}` }
  const committed = {
    ...manifest(scripts, { packageManager: "pnpm@7.0.1", dependencies: { a: "1" } }),
    "pnpm-lock.yaml": "lockfileVersion: 5.4\n",
    ".gitignore": ".env\n",
  }
  const cwd = write(repo(committed), { ".env": "A=1", "new.js": "" })
  const { stdout, code } = await boxsync(["doctor"], { cwd })
  expect(stdout.split("\n").map((line) => line.trim().replace(/ +/g, " "))).toEqual([
    "[local] Ready for boxsync check.",
    expect.stringMatching(/^Box local \(not isolated\), \//),
    expect.stringMatching(/^Change 1 file since \w{7}$/),
    "Tools pnpm 7.0.1 (to be downloaded)",
    expect.stringMatching(/^Steps pnpm install/),
    "Services none",
    "Command pnpm test",
    expect.stringMatching(/^Stays home .*\.env/),
    expect.stringContaining("--include"),
    "",
  ])
  expect([code, existsSync(mark)]).toEqual([0, false])
})

test("gives each fault with its cure", async () => {
  const { run } = client()
  const localPath = write(scratch(), { "boxsync.json": '{"setup": [{"cmd": "make", "out": ["out"]}]}' })
  expect(await run(doctor({ localPath }))).toMatchObject({
    ok: false,
    steps: [{ dir: ".", cmd: "make" }],
    commands: [],
    faults: [expect.stringMatching(/Nothing tells how.*set "cmd"/), expect.stringMatching(/git/)],
  })
  expect(await run(doctor({ localPath, id: `dir:${localPath}/boxsync.json/root` }))).toMatchObject({
    ok: false,
    faults: [expect.stringMatching(/cannot be created.*Give the box a root/)],
  })
})
