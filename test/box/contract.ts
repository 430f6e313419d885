import { existsSync, readFileSync, rmSync } from "node:fs"
import { afterAll, beforeAll, expect, test } from "vitest"
import { MB } from "../../src/domain/limits.ts"
import { checkBox, forward } from "../../src/front/operations/boxes.ts"
import { exec } from "../../src/front/operations/exec.ts"
import { pull } from "../../src/front/operations/pull.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { askThrough, startEcho } from "../ports/support.ts"
import { client } from "../support/client.ts"
import { git, read, readCheckout, repo, scratch, write } from "../support/disk.ts"
import { jobContract } from "./job-contract.ts"
import { noise } from "./noise.ts"

/** A root's name that every shell on the way must leave alone. */
export const ODD_NAME = `a root's "name" $(touch ran) \`touch ran\` %20 #? *\\n!`

export interface TestBox {
  readonly id: string
  /** The root, as this machine sees it. */
  readonly folder: string
  /** The root, as the box sees it, if that differs. */
  readonly root?: string
  /** The home folder of the box's user, as this machine sees it, if that is not the tests' own. */
  readonly home?: string
  /** The box cannot see this machine's ports. It has BusyBox, to serve its own. */
  readonly isOffline?: boolean
  /** Cuts the next connection once, in the middle of its upload. */
  readonly cutAfter: (bytes: number) => void
  readonly stop?: () => unknown
}

export const oddFolder = () => `${scratch()}/${ODD_NAME}`

const startEchoOn = async ({ id }: TestBox) => {
  const cmd = "nc -ll -p 7007 -e sh -c 'cat; printf end'"
  await client().run(exec({ id, cmd, background: true, readyPort: 7007 }))
  return 7007
}

/** What every transport must do. */
export const contract = (start: () => Promise<TestBox>) => {
  let box: TestBox
  beforeAll(async () => {
    box = await start()
  })
  afterAll(() => box?.stop?.())

  test("syncs, prunes, makes a baseline, compares runs and pulls", async () => {
    const { run } = client()
    const { id, folder, root = folder } = box
    const files = { "value.txt": "old\n", "bin/go.sh": { text: "#!/bin/sh\n", mode: 0o755 }, link: { link: "bin" } }
    const localPath = repo({ ...files, "gone.txt": "gone", ".gitignore": "out/\n" })
    const request = { id, localPath, dest: "app" }

    expect(await run(checkBox({ id }))).toMatchObject({
      ok: true,
      node: expect.stringMatching(/^v\d+\./),
      root,
      writable: true,
      freeMB: expect.any(Number),
      cloneMethod: expect.stringMatching(/^(reflink|copy)$/),
      roundTripMs: expect.any(Number),
    })
    expect(await run(sync(request))).toMatchObject({ ok: true, remotePath: `${root}/app`, sentFiles: 5 })
    expect(read(`${folder}/app`)).toEqual(readCheckout(localPath))
    expect(await run(sync(request))).toMatchObject({ ok: true, sentFiles: 0 })

    const committed = readCheckout(localPath)
    rmSync(`${write(localPath, { "value.txt": "new\n" })}/gone.txt`)
    expect(await run(sync({ ...request, prune: true, baseline: "HEAD" }))).toMatchObject({
      ok: true,
      sentPaths: ["value.txt"],
      pruned: 1,
      baseline: { commitSha: git(localPath, "rev-parse", "HEAD") },
    })
    expect(read(`${folder}/app`)).toEqual(readCheckout(localPath))
    expect(read(`${folder}/app-baseline`)).toEqual(committed)

    const compared = await run(exec({ id, cwd: "app", cmd: "cat value.txt; grep -q old value.txt", baseline: true }))
    expect(compared).toMatchObject({ exitCode: 1, stdout: "new\n", baseline: { exitCode: 0 }, onlyMine: ["new"] })

    const cmd = `mkdir out && head -c ${9 * MB} /dev/urandom > out/report && pwd && echo "[$BOXSYNC_TOKEN]" >&2`
    expect(await run(exec({ id, cwd: "app", cmd }))).toMatchObject({ stdout: `${root}/app\n`, stderr: "[]\n" })
    const target = scratch()
    expect(await run(pull({ id, path: "app/out", localPath: target }))).toMatchObject({ receivedPaths: ["report"] })
    expect(readFileSync(`${target}/report`).equals(readFileSync(`${folder}/app/out/report`))).toBe(true)
    expect([".", process.env.HOME, folder].filter((place) => existsSync(`${place}/ran`))).toEqual([])
  })

  test.skipIf(process.platform !== "linux")("gives a command a terminal, and resizes it", async () => {
    let [size, resized] = [{ rows: 20, columns: 60 }, () => {}]
    const onResize = (listener) => {
      resized = listener
      return () => {}
    }
    const onOutput = () => {
      size = { rows: 33, columns: 99 }
      resized()
    }
    const cmd = `stty size; until [ "$(stty size)" = "33 99" ]; do sleep 0.05; done; echo $TERM`
    const terminal = { name: "vt100", size: () => size, onResize }
    const { stdout } = await client().run(exec({ id: box.id, cmd }, { terminal, onOutput }))
    expect(stdout).toBe("20 60\r\nvt100\r\n")
  })

  test("forwards a port, with bulk both ways and a half-close", async () => {
    const { run } = client()
    const port = await (box.isOffline ? startEchoOn(box) : startEcho())
    const { ports } = await run(forward({ id: box.id, ports: [`0:${port}`] }))
    const questions = [...Object.values(noise(2, MB)), Buffer.alloc(0)]
    const answers = await Promise.all(questions.map((bytes) => askThrough(ports[0].local, bytes)))
    expect(answers.map((answer, at) => answer.equals(Buffer.concat([questions[at], Buffer.from("end")])))).toEqual([
      true,
      true,
      true,
    ])
  })

  jobContract(() => box)

  test("finishes a sync whose connection is cut", async () => {
    const files = noise(12, MB)
    box.cutAfter(10 * MB)
    const result = await client().run(sync({ id: box.id, localPath: write(scratch(), files), dest: "cut" }))
    expect(result).toMatchObject({ ok: true, notes: expect.arrayContaining([expect.stringMatching(/retried/i)]) })
    for (const [name, bytes] of Object.entries(files))
      expect(readFileSync(`${box.folder}/cut/${name}`).equals(bytes)).toBe(true)
  })
}
