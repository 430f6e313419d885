import { expect, it } from "vitest"
import { boxsyncJson } from "../support/cli.ts"
import { commit, readCheckout } from "../support/disk.ts"
import { project } from "../sync/support.ts"
import { litterIn } from "./litter.ts"

const CLIENTS = Array.from({ length: 20 }, (_, n) => n)

const withVersions = () => {
  const place = project()
  const versions = CLIENTS.slice(0, 4).map((n) => {
    const files = Object.fromEntries(CLIENTS.map((m) => [`d${m % 3}/f${m}`, `${n} ${m}`]))
    return { sha: commit(place.local, { ...files, [`only${n}`]: "" }), files: readCheckout(place.local) }
  })
  const send = async (n: number, dest: string) => {
    const args = ["sync", place.local, dest, "--box", `dir:${place.root}`, "--prune", "--commit", versions[n % 4].sha]
    expect((await boxsyncJson(args)).json).toMatchObject({ ok: true })
  }
  return { ...place, versions: versions.map(({ files }) => files), send }
}

it("leaves one dest wholly one commit when 20 processes sync at once, and a rerun restores the first", {
  timeout: 180_000,
}, async () => {
  const { root, versions, send, onBox } = withVersions()
  await Promise.all(CLIENTS.map((n) => send(n, "app")))
  expect(versions).toContainEqual(onBox())
  await send(0, "app")
  expect([onBox(), litterIn(root)]).toEqual([versions[0], []])
})

it("gets twenty dests right at once", { timeout: 180_000 }, async () => {
  const { versions, send, onBox } = withVersions()
  await Promise.all(CLIENTS.map((n) => send(n, `app${n}`)))
  for (const n of CLIENTS) expect(onBox(`app${n}`)).toEqual(versions[n % 4])
})

it("has the calls of one warm client take turns at a dest", async () => {
  const { local, sync, onBox } = project({ a: "0" }, { isLongLived: true })
  for (const round of ["1", "2", "3"]) {
    commit(local, { a: round })
    const results = await Promise.all(CLIENTS.slice(0, 4).map(() => sync()))
    expect([results.map(({ changedOnBox }) => changedOnBox).sort(), onBox()]).toEqual([[0, 0, 0, 1], { a: round }])
  }
})
