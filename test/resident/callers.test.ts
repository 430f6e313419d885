import * as fs from "node:fs"
import { describe, expect, it, onTestFinished } from "vitest"
import { bubblewrap } from "../support/bubblewrap.ts"
import { BOXSYNC, boxsync, boxsyncJson, CHECKOUT, type Place, start } from "../support/cli.ts"
import { read, repo, scratch, write } from "../support/disk.ts"
import { kubeconfigFor, startCluster } from "../support/kubernetes.ts"
import { lacksProgram } from "../support/needs.ts"
import { residents, withResident } from "../support/resident.ts"
import { startServe, TOKEN } from "../support/serve.ts"
import { lacksSshd, startSshd } from "../support/sshd.ts"

const NOBODY = 65534

const succeeds = async (args: string[], { cwd, env }: Place, more: Place["env"] = {}) =>
  expect(await boxsync(args, { cwd, env: { ...env, ...more } })).toMatchObject({ code: 0 })

const sshdForOneTest = async () => {
  const sshd = await startSshd()
  onTestFinished(sshd.stop)
  return sshd
}

describe("callers of one resident process", () => {
  it.skipIf(lacksSshd())("share an ssh connection only if they have the same SSH_AUTH_SOCK", async () => {
    const sshd = await sshdForOneTest()
    const box = withResident({ BOXSYNC_BOX: sshd.id(scratch()) })
    for (const name of ["mine", "theirs", "mine", "theirs"])
      await succeeds(["sync"], box, { SSH_AUTH_SOCK: `${box.root}/${name}` })
    expect([sshd.logins(), sshd.sessions()]).toEqual([2, 2])
    expect(await residents(box)).toHaveLength(1)
  })

  it.skipIf(lacksSshd())("have ssh look for a relative key in their own folder", async () => {
    const sshd = await sshdForOneTest()
    const config = fs.readFileSync(sshd.config, "utf8")
    const [, key] = /IdentityFile (.*)/.exec(config)
    fs.writeFileSync(sshd.config, config.replace(key, "key"))
    const box = withResident({ BOXSYNC_BOX: sshd.id(scratch()) })
    fs.copyFileSync(key, `${box.cwd}/key`)
    await box.started()
  })

  it.skipIf(lacksProgram("kubectl"))("reach the cluster that their KUBECONFIG names at that moment", async () => {
    const clusters = [await startCluster(), await startCluster()]
    onTestFinished(() => clusters.forEach(({ stop }) => void stop()))
    const [first, second] = clusters.map(({ port }) => kubeconfigFor(port))
    const box = withResident({ BOXSYNC_BOX: `k8s://dev/app${scratch()}` })
    const sessions = () => clusters.map(({ containers }) => containers.length)
    for (const KUBECONFIG of [first, second, first]) await succeeds(["exec", "--", "true"], box, { KUBECONFIG })
    expect(sessions()).toEqual([1, 1])
    fs.copyFileSync(second, first)
    await succeeds(["exec", "--", "true"], box, { KUBECONFIG: first })
    expect(sessions()).toEqual([1, 2])
  })

  it("each need the token of an HTTP box", async () => {
    const { url, stop } = await startServe()
    onTestFinished(stop)
    const box = withResident({ BOXSYNC_BOX: url, BOXSYNC_TOKEN: TOKEN })
    await box.started()
    for (const BOXSYNC_TOKEN of ["another-token-of-some-length", undefined])
      expect(await boxsync(["exec", "--", "true"], { ...box, env: { ...box.env, BOXSYNC_TOKEN } })).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/token/i),
      })
  })

  it("have a write that raises no event found at once", async () => {
    const many = Object.fromEntries(Array.from({ length: 1100 }, (_, n) => [`many/${n}`, ""]))
    const box = withResident({}, repo({ here: "old", there: "old", ...many }))
    for (let round = 0; round < 3; round++) await succeeds(["sync", ".", "app"], box)
    const outside = scratch()
    fs.linkSync(`${box.cwd}/here`, `${outside}/here`)
    fs.linkSync(`${box.root}/app/there`, `${outside}/there`)
    write(outside, { here: "new", there: "new" })
    expect((await boxsyncJson(["sync", ".", "app"], box)).json).toMatchObject({ sentPaths: ["here", "there"] })
  })
})

describe("a command does its own work", () => {
  const expectUnused = async (spoil: (folder: string) => void) => {
    const box = withResident()
    await box.started()
    spoil(box.folder)
    await succeeds(["sync"], { ...box, cwd: repo() })
    expect(await residents(box)).toMatchObject([{ checkouts: [box.cwd] }])
  }

  it("if others may enter the resident folder", () => expectUnused((folder) => fs.chmodSync(folder, 0o755)))

  it.skipIf(process.getuid?.() !== 0)("if that folder is another user's", () =>
    expectUnused((folder) => fs.chownSync(folder, NOBODY, NOBODY)),
  )

  it.skipIf(lacksProgram("bwrap"))("with a read-only home folder", async () => {
    const work = write(scratch(), { "app/a": "1" })
    const sandbox = bubblewrap(work).toSpliced(1, 0, "--ro-bind", CHECKOUT, "/boxsync")
    const argv = [...sandbox, BOXSYNC.replace(CHECKOUT, "/boxsync/"), "sync", "/work/app", "--box", "dir:/work/box"]
    expect(await start(argv, { env: { BOXSYNC_HOME: undefined, BOXSYNC_RESIDENT: "1" } }).done).toMatchObject({
      code: 0,
    })
    expect(read(`${work}/box/app`)).toEqual({ a: "1" })
  })
})

it("lets no other user reach the socket", async () => {
  const box = withResident()
  await box.started()
  const socket = fs.readdirSync(box.folder).find((name) => name.endsWith(".sock"))
  expect([box.folder, `${box.folder}/${socket}`].map((path) => fs.statSync(path).mode & 0o777)).toEqual([0o700, 0o600])
})
