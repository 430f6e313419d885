// Each folder in fixtures/ holds what one released format version wrote. Add a folder for a new one, and edit none.
import * as fs from "node:fs"
import { fileURLToPath } from "node:url"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { readBoxes } from "../../src/box/list.ts"
import { resolveBox } from "../../src/box/resolve.ts"
import { exec } from "../../src/front/operations/exec.ts"
import { hashBytes } from "../../src/fs/hash.ts"
import { findHome } from "../../src/fs/home.ts"
import { StoredTree } from "../../src/fs/table-file.ts"
import { write } from "../support/disk.ts"
import { project, syncTidily } from "../sync/support.ts"

const SAMPLES = fileURLToPath(new URL("fixtures", import.meta.url))
const KEPT = { ".gitignore": ".env\n", "run.sh": "echo run\n" }

describe.each(fs.readdirSync(SAMPLES))("what format %s stored", (version) => {
  const sample = `${SAMPLES}/${version}`
  const keyOfBox = (id: string) => Effect.runSync(resolveBox(id, findHome())).key

  /** A box as the sample's syncs left it, with a user's file and a chmod made there since. */
  const storedBox = () => {
    const place = project({ ...KEPT, ".gitignore": "" })
    const synced = { ...KEPT, ".env": "A=1\n", "dropped-later": "old\n" }
    write(place.dest, { ...synced, "run.sh": { text: KEPT["run.sh"], mode: 0o755 }, mine: "old\n" })
    write(`${place.dest}-baseline`, synced)
    fs.cpSync(`${sample}/dests`, `${place.root}/.boxsync/dests`, { recursive: true })
    return place
  }

  it("opens as a box list", () => {
    expect(Object.fromEntries(Effect.runSync(readBoxes(`${sample}/boxes.json`)))).toEqual({
      dev: { address: "ssh://me@dev.example:2222/srv/work", node: "/opt/node/bin/node" },
      hosted: { address: "https://box.example/prefix", tokenEnv: "HOSTED_TOKEN" },
      jail: { command: ["bwrap", "--bind", "/srv/jail", "/work"], root: "/work" },
    })
  })

  it("tells a box which files are its own, with which modes, and from where", async () => {
    const { run, request, onBox } = storedBox()
    const result = await run(syncTidily(request()))
    expect(result).toMatchObject({ sentPaths: [".gitignore"], pruned: 2, staleInDest: { paths: ["mine"] } })
    expect(result.notes.join()).toContain("laptop:/home/me/app")
    expect(onBox()["run.sh"].mode).toBe(0o755)
  })

  it("tells a box its baseline's commit", async () => {
    const { run, request } = storedBox()
    const { baseline } = await run(exec({ id: request().id, cmd: "true", cwd: "app", baseline: true }))
    expect(baseline.commitSha).toBe("20c01323c6fbdbcba9dec38e2b12b4073267800c")
  })

  it("warns of a sync that failed", async () => {
    const { run, request } = storedBox()
    const { id } = request()
    fs.cpSync(`${sample}/unsynced`, `${findHome().data}/unsynced/${keyOfBox(id)}`, { recursive: true })
    expect((await run(exec({ id, cmd: "true" }))).warning).toContain("the last sync to app")
    // The warning is found by this key.
    expect(keyOfBox("ssh://dev.example/srv")).toBe("ec0f3671f43f3611e236")
  })

  it("tells a pull what a sync last moved", () => {
    const { tree } = new StoredTree(`${sample}/synced.tree`).read()
    expect(tree.get("run.sh")).toEqual({ mode: 0o644, size: 9, hash: hashBytes(Buffer.from(KEPT["run.sh"])) })
  })
})
