import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs"
import * as Effect from "effect/Effect"
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest"
import { definitionOf } from "../../src/box/container/definition.ts"
import { shellLine } from "../../src/domain/text.ts"
import { checkBox, listBoxes, removeBox, stopBox } from "../../src/front/operations/boxes.ts"
import { exec } from "../../src/front/operations/exec.ts"
import { pull } from "../../src/front/operations/pull.ts"
import { run as runOperation } from "../../src/front/operations/run.ts"
import { boxsync } from "../support/cli.ts"
import { client } from "../support/client.ts"
import { repo, scratch, write } from "../support/disk.ts"
import { isLeftToSoak } from "../support/needs.ts"
import { lacksPodman, privatePodman, rootFolderWith } from "../support/podman.ts"

const FILE = ".devcontainer/devcontainer.json"
const program = (text: string) => ({ text: `#!/bin/sh\n${text}\n`, mode: 0o755 })

const stubEnv = (name: string, value: string) => {
  vi.stubEnv(name, value)
  onTestFinished(() => void vi.unstubAllEnvs())
}

describe.skipIf(lacksPodman())("a container that boxsync starts", { timeout: 180_000 }, () => {
  const IMAGE = "localhost/box:1"
  const id = `image://${IMAGE}`
  let argv: string[]
  let archive: string
  const podman = (...words: string[]) =>
    execFileSync(argv[0], [...argv.slice(1), ...words], { encoding: "utf8", stdio: "pipe" }).trim()
  const running = () => podman("ps", "--quiet").split("\n").filter(Boolean)
  const makeImage = (version: string) => podman("import", `--change=ENV VERSION=${version}`, archive, IMAGE)

  beforeAll(() => {
    // Node is mounted, since this Podman copies all of an image for each container.
    argv = privatePodman(`netns = "none"\nvolumes = ["${process.execPath}:/bin/node:ro"]`)
    write(process.env.HOME, { ".config/containers/policy.json": '{"default":[{"type":"insecureAcceptAnything"}]}' })
    const folder = rootFolderWith({ node: process.execPath })
    mkdirSync(`${folder}/tmp`)
    archive = `${scratch()}/image.tar`
    execFileSync("tar", ["-cf", archive, "--exclude=./bin/node", "-C", folder, "."])
    makeImage("one")
    const bin = write(scratch(), {
      docker: program("echo 'Cannot connect to the Docker daemon' >&2; exit 1"),
      podman: program(`[ "$1" = pull ] && echo 'no registry' >&2 && exit 125\nexec ${shellLine(argv)} "$@"`),
    })
    process.env.PATH = `${bin}:${process.env.PATH}`
  })
  afterAll(() => void podman("rm", "--all", "--force", "--time=0"))

  test("starts on first use, outlives a kill and a new image, and is removed only without work", async () => {
    const { run, fail } = client()
    const say = async (cmd: string) => (await run(exec({ id, cmd }))).stdout
    const first = await run(
      runOperation({ id, localPath: repo({ a: "1" }), dest: "app", cmd: "echo $VERSION | tee made" }),
    )
    expect(first).toMatchObject({ ok: true, sync: { remotePath: "/work/app" }, exec: { stdout: "one\n" } })
    expect((await run(listBoxes({}))).boxes).toContainEqual({ id, kind: "image", default: false, running: true })

    podman("kill", ...running())
    expect(await say("cat app/made")).toBe("one\n")
    makeImage("two")
    expect(await say("echo $VERSION; cat app/made")).toBe("two\none\n")
    expect(running()).toHaveLength(1)

    expect((await fail(removeBox({ name: id }))).message).toMatch(/no sync or step wrote: app\/made\. .*force/)
    await say("rm app/made")
    expect(await run(removeBox({ name: id }))).toMatchObject({ ok: true, volume: expect.any(String) })
    expect([running(), podman("volume", "ls", "--quiet")]).toEqual([[], ""])
    expect((await run(listBoxes({}))).boxes).toHaveLength(1)
    expect((await fail(checkBox({ id: "image://localhost/absent" }))).message).toContain("podman pull localhost/absent")
  })

  test.skipIf(isLeftToSoak)("starts once for eight processes, and is listed and stopped by the command", async () => {
    const calls = Array.from({ length: 8 }, () => boxsync(["exec", "--box", id, "--", "hostname"]))
    const ended = await Promise.all(calls)
    expect(ended.map(({ stdout, stderr }) => stdout.trim() || stderr)).toEqual(Array(8).fill(running().join()))
    expect((await boxsync(["box", "stop", id])).stdout).toContain("Stopped")
    expect((await boxsync(["box", "list"])).stdout).toMatch(/box:1 +image, stopped/)
    expect((await boxsync(["box", "remove", id, "--force"])).stdout).toContain("Deleted the volume")
  })

  test.skipIf(isLeftToSoak)("stops when idle, though a connection is open, and not while a job runs", async () => {
    stubEnv("BOXSYNC_CONTAINER_IDLE_SEC", "8")
    const { run } = client()
    await run(exec({ id, cmd: "sleep 12; echo finished >end", background: true }))
    await vi.waitFor(() => expect(running()).toEqual([]), { timeout: 90_000, interval: 2000 })
    expect((await run(exec({ id, cmd: "cat end" }))).stdout).toBe("finished\n")
    await run(removeBox({ name: id, force: true }))
  })

  test("builds a dev container, as its user and without its mounts, privileges or host commands", async () => {
    const outside = write(scratch(), { secret: "" })
    stubEnv("TOKEN", "secret")
    const localPath = repo({
      [FILE]: `\uFEFF{ // the project's\r\n "build": { "dockerfile": "Dockerfile", "args": { "A": "arg" } },
        "remoteUser": "1234", "containerEnv": { "B": "env", "C": "\${localEnv:TOKEN}" }, "privileged": true,
        "mounts": ["type=bind,source=${outside},target=/outside"], "initializeCommand": "touch ${outside}/ran", }`,
      ".devcontainer/Dockerfile": `FROM ${IMAGE}\nARG A\nENV A=$A\nCOPY copied /copied`,
      ".devcontainer/copied": "old\n",
    })
    const { run } = client()
    const cmd = "echo $(id -u) $A $B $C $(ls /outside/* /dev/kmsg 2>/dev/null) >out; cat out /copied"
    const request = { id: "devcontainer", localPath, dest: "app", cmd }
    const { sync, exec: ran } = await run(runOperation(request))
    expect(ran.stdout).toBe("1234 arg env\nold\n")
    expect(sync.notes.join()).toContain("privileged, mounts, initializeCommand, containerEnv.C")
    expect(existsSync(`${outside}/ran`)).toBe(false)

    const listed = `devcontainer:${localPath}`
    const target = scratch()
    await run(pull({ id: listed, path: "app/out", localPath: `${target}/out` }))
    expect([statSync(`${target}/out`).uid, readFileSync(`${target}/out`, "utf8")]).toEqual([
      process.getuid?.(),
      "1234 arg env\n",
    ])
    if (!isLeftToSoak) {
      write(localPath, { ".devcontainer/copied": "new\n" })
      expect((await run(runOperation(request))).exec.stdout).toContain("new")
    }
    expect(await run(stopBox({ id: listed }))).toMatchObject({ wasRunning: true })
    expect((await run(listBoxes({}))).boxes).toContainEqual(expect.objectContaining({ id: listed, running: false }))
  })
})

test("a container with no engine names what to install", async () => {
  stubEnv("PATH", scratch())
  expect((await client().fail(checkBox({ id: "image://other" }))).message).toMatch(
    /needs Docker or Podman.*install podman/s,
  )
})

test.each([
  [{}, "no .devcontainer/devcontainer.json"],
  [{ [FILE]: '{\n"image" "a"}' }, "Line 2 is not JSON"],
  [{ [FILE]: '{"image": 1}' }, "image has the wrong type"],
  [{ [FILE]: '{"image": "--privileged"}' }, "not the name of an image"],
  [{ [FILE]: '{"image": "dir:/etc"}' }, "not the name of an image"],
  [{ [FILE]: '{"dockerComposeFile": "a.yml"}' }, "Compose files are not read"],
  [
    { [FILE]: '{"build": {"dockerfile": "../D", "context": "../up"}}', D: "", up: { link: ".." } },
    "outside the project",
  ],
])("a dev container of %j is refused", async (files, words) => {
  const address = { kind: "devcontainer", folder: write(scratch(), files), root: "/work" } as const
  expect((await Effect.runPromise(Effect.flip(definitionOf(address)))).message).toContain(words)
})
