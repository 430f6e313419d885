import { existsSync, readFileSync } from "node:fs"
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest"
import { run as runOn } from "../../src/front/operations/run.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { codesOf, project } from "../check/support.ts"
import { CHECKOUT } from "../support/cli.ts"
import { client } from "../support/client.ts"
import { lacksRealCluster, startRealCluster } from "../support/cluster.ts"
import { read, repo, scratch, write } from "../support/disk.ts"
import { eventually } from "../support/processes.ts"
import { SHARDED, suite } from "./support.ts"

const MANIFEST = /```yaml\n(.*?)```/s.exec(readFileSync(`${CHECKOUT}docs/boxes.md`, "utf8"))?.[1]

describe.skipIf(lacksRealCluster())("a selector, on a real API server", () => {
  let [cluster, template] = []
  const selecting = (labels: string) => `k8s://ci?selector=${labels}&container=box&root=/~/work`
  const idOf = (pod: string) => `k8s://ci/${pod}:box/~/work`
  const addPod = async (name: string, labels: object, isReady?: boolean) => {
    await cluster.addPod("ci", name, { ...template, metadata: { labels: { ...template.metadata.labels, ...labels } } })
    if (isReady !== undefined) await cluster.setReady("ci", name, isReady)
  }

  beforeAll(async () => {
    cluster = await startRealCluster()
    vi.stubEnv("KUBECONFIG", cluster.env.KUBECONFIG)
    const file = `${write(scratch(), { pool: MANIFEST })}/pool`
    const applied = await cluster.kubectl(
      "apply",
      "--validate=strict",
      "--warnings-as-errors",
      "-f",
      file,
      "-o",
      "json",
    )
    template = JSON.parse(applied).items.find(({ kind }) => kind === "Deployment").spec.template
  })
  afterAll(() => cluster?.stop())

  it("finds the ready pods of the manual's pool, anew for each call", async () => {
    const [{ run, fail }, localPath] = [client({ isLongLived: true }), repo({ a: "one" })]
    const syncing = (labels = "app=boxsync,team!=other") => sync({ id: selecting(labels), localPath, dest: "app" })
    expect(await fail(syncing())).toMatchObject({ _tag: "BoxError", message: expect.stringContaining("No pod in ci") })
    expect((await fail(syncing("a in ("))).message).toMatch(/could not be listed.*unable to parse/s)
    await addPod("pending", {})
    await addPod("starting", {}, false)
    expect((await fail(syncing())).message).toContain("is ready: pending, starting")

    for (const name of ["ready", "leaving"]) await addPod(name, {}, true)
    await addPod("foreign", { team: "other" }, true)
    await cluster.deletePod("ci", "leaving", 600)
    expect(await run(syncing())).toMatchObject({
      ok: true,
      boxes: [{ id: idOf("ready"), ok: true }],
      notes: ["These pods are not ready, and were left out: leaving, pending, starting."],
    })
    await cluster.setReady("ci", "starting", true)
    expect((await run(syncing())).boxes.map(({ id }) => id)).toEqual([idOf("ready"), idOf("starting")])
    for (const pod of ["ready", "starting"]) expect(read(`${cluster.homeOf(pod)}/work/app`)).toEqual({ a: "one" })
    expect(["pending", "leaving", "foreign"].map(cluster.homeOf).filter(existsSync)).toEqual([])
  })

  it("is never green if a pod vanishes in mid-run", async () => {
    const id = selecting("team=vanishing")
    const waits = 'case $HOSTNAME in doomed*) touch "$HOME/began"; sleep 600 ;; esac'
    const { check, run, folder } = project(suite({ a: waits, b: waits }))
    await addPod("steady", { team: "vanishing" }, true)
    const losing = async (pod: string, call) => {
      await addPod(pod, { team: "vanishing" }, true)
      const result = call()
      await eventually(() => expect(existsSync(`${cluster.homeOf(pod)}/began`)).toBe(true))
      await cluster.deletePod("ci", pod, 0)
      const boxes = [
        { id: idOf(pod), ok: false, error: { tag: "BoxError" } },
        { id: idOf("steady"), ok: true },
      ]
      expect(await result).toMatchObject({ ok: false, boxes })
      return result
    }
    const checked = await losing("doomed-1", () => check({ id, cmd: SHARDED }))
    expect([checked.verdict, codesOf(checked)]).toEqual(["inconclusive", expect.arrayContaining(["missing-box"])])
    await losing("doomed-2", () => run(runOn({ id, localPath: folder, dest: "app", cmd: SHARDED })))
    expect(await check({ id, cmd: SHARDED })).toMatchObject({ verdict: "passed", tests: { passed: 2 }, boxes: [{}] })
  })
})
