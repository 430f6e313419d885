import { chmodSync, chownSync } from "node:fs"
import { describe, expect, onTestFinished, test } from "vitest"
import { checkBox } from "../../src/front/operations/boxes.ts"
import { exec } from "../../src/front/operations/exec.ts"
import { client } from "../support/client.ts"
import { scratch } from "../support/disk.ts"
import { isLeftToSoak } from "../support/needs.ts"
import { lacksRuntime } from "../support/nodeless.ts"
import { lacksPodman, startContainer } from "../support/podman.ts"
import { contract, ODD_NAME, type TestBox } from "./contract.ts"

describe.skipIf(lacksPodman() || lacksRuntime())("Podman, with no network", () => {
  for (const { hasNode, user, isReadOnly, isExtra } of [
    { hasNode: true, user: 0, isReadOnly: false },
    { hasNode: true, user: 1234, isReadOnly: true, isExtra: true },
    { hasNode: false, user: 0, isReadOnly: false, isExtra: true },
    { hasNode: false, user: 1234, isReadOnly: true },
  ]) {
    const title = `with${hasNode ? "" : " no"} Node, as user ${user}, on a ${isReadOnly ? "read-only" : "writable"} system`
    describe.skipIf(isExtra && isLeftToSoak)(title, () => {
      let box: TestBox
      contract(async () => {
        // The probes of an oddly named root go to /tmp.
        const name = isReadOnly ? "plain" : ODD_NAME
        const [work, home, root] = [scratch(), scratch(), `/work/${name}`]
        chownSync(work, user, user)
        chmodSync(home, 0o755)
        const options = [
          `--user=${user}:${user}`,
          `--volume=${work}:/work`,
          `--volume=${home}:/home/box:ro`,
          "--env=HOME=/home/box",
        ]
        options.push(...(isReadOnly ? ["--read-only", "--read-only-tmpfs=false"] : ["--tmpfs=/tmp:exec"]))
        const container = await startContainer(options, hasNode ? { node: process.execPath } : {})
        box = {
          ...container,
          id: `podman://${container.name}${root}`,
          root,
          home,
          folder: `${work}/${name}`,
          isOffline: true,
        }
        return box
      })

      test("is the box that it is meant to be", async () => {
        const cmd = "id -u; command -v node; ls /sys/class/net; grep -o ' / r[ow]' /proc/self/mountinfo"
        const { stdout } = await client().run(exec({ id: box.id, cmd }))
        expect(stdout).toBe(`${user}\n${hasNode ? "/bin/node\n" : ""}lo\n / ${isReadOnly ? "ro" : "rw"}\n`)
      })
    })
  }

  test("names a root that cannot take the runtime and leaves nothing there, and names a container that is gone", async () => {
    const { name, podman, stop } = await startContainer([
      "--read-only",
      "--tmpfs=/small:size=5m,exec",
      "--tmpfs=/data:noexec",
    ])
    onTestFinished(stop)
    const failure = (root: string) => client().fail(checkBox({ id: `podman://${name}${root}` }))
    for (const [root, runtime, words] of [
      ["/small", "disk", /cannot be written in \/small.*Make room if the disk is full/s],
      ["/work", "disk", /cannot be written in \/work.*Read-only file system.*a root that its user may write/s],
      ["/data", "noexec", /no program can be run from \/data.*noexec.*another root/s],
    ] as const)
      expect(await failure(root)).toMatchObject({
        reason: "unreachable",
        runtime,
        message: expect.stringMatching(words),
      })
    expect(await podman("exec", name, "find", "/small", "/data", "-type", "f")).toBe("")

    await podman("stop", name)
    expect((await failure("")).message).toContain(`podman start ${name}`)
    await stop()
    expect((await failure("")).message).toContain("podman ps --all")
  })
})
