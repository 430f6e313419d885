import { randomBytes } from "node:crypto"
import * as fs from "node:fs"
import { afterEach, expect, it, vi } from "vitest"
import { DIFFERENCES } from "../../src/wire/sync-messages.ts"
import { dice, seedsFor } from "../support/dice.ts"
import { read, readCheckout, write } from "../support/disk.ts"
import { project } from "../sync/support.ts"
import { litterIn } from "./litter.ts"
import { frameOf, syncTapped } from "./tapped.ts"

afterEach(() => void vi.unstubAllEnvs())

const NOTHING = Buffer.alloc(0)
const OLD = { ".gitignore": ".env\n", a: "old", "d/b": "old", gone: "old" }

/** A project whose box has OLD, and whose next sync has two edits, a new folder and a stale file. */
const edited = async () => {
  const place = project(OLD)
  const tapped = (tap, fields = {}) => syncTapped(place.root, place.request({ prune: true, ...fields }), tap)
  await tapped(() => undefined)
  fs.rmSync(`${place.local}/gone`)
  const next = readCheckout(write(place.local, { a: "new a", "d/b": "new b", "e/c": "new c" }))
  write(place.local, { ".env": "SECRET" })
  return { ...place, tapped, next }
}

it("takes one round trip with nothing to do and two for an edit, when the box has no stale folder to list", async () => {
  const { local, tapped } = await edited()
  const turnsOf = async () => {
    const [sent, held]: [string[], Array<() => void>] = [[], []]
    let turns = 0
    // Answers are held until the client has gone quiet, as on a slow link.
    const timer = setInterval(() => {
      if (held.length > 0 && ["compare", "apply"].includes(sent.at(-1)))
        turns = sent.filter((type) => type !== "open").length
      if (["compare", "apply"].includes(sent.at(-1))) for (const release of held.splice(0)) release()
    }, 5)
    await tapped(({ to, head }) => {
      if (to === "client") return new Promise((release) => held.push(() => release(undefined)))
      if (!["data", "beat", "release"].includes(head.type)) sent.push(head.type)
    })
    clearInterval(timer)
    return turns
  }
  await tapped(() => undefined)
  expect(await turnsOf()).toBe(1)
  write(local, { a: "newer" })
  expect(await turnsOf()).toBe(2)
})

it.each([
  { takesAll: true, answers: ["opened", "received", "bursting", "finished"] },
  { takesAll: undefined, answers: ["opened", "differences", "extras", "received", "bursting", "finished"] },
])("asks a bare box what it lacks only if it must (takesAll: $takesAll)", async ({ takesAll, answers }) => {
  const { local, root, dest, request, onBox } = project(OLD)
  const heard: string[] = []
  const result = await syncTapped(root, request(), ({ to, head, body }) => {
    if (to === "client" && head.type !== "beat") heard.push(head.type)
    if (head.type === "opened") return frameOf({ ...head, takesAll }, body)
  })
  expect([result.ok, heard, onBox()]).toEqual([true, answers, readCheckout(local)])
  write(dest, { a: "the box's" })
  expect(await syncTapped(root, request(), () => undefined)).toMatchObject({ sentPaths: ["a"] })
})

it("gives a box nothing that it asks for outside the selection", async () => {
  const { tapped, onBox } = await edited()
  for (const path of [".env", "../outside", ".git/config", "/etc/passwd", "d"]) {
    const sent: string[] = []
    const error = await tapped(({ to, head }) => {
      if (to === "box") sent.push(head.type)
      if (head.type === "differences")
        return frameOf(
          head,
          DIFFERENCES.encode(
            new Map([
              ["a", "upload"],
              [path, "upload"],
            ]),
          ),
        )
    })
    expect(error.message).toMatch(/NOT SYNCED.*\n.*broke the protocol/)
    expect(sent).not.toContain("data")
  }
  expect(onBox()).toEqual(OLD)
})

it("fails by itself when nothing moves, and leaves dest wholly old", async () => {
  const { tapped, onBox } = await edited()
  vi.stubEnv("BOXSYNC_STALL_MS", "1000")
  const error = await tapped(({ head }) => (["data", "apply"].includes(head.type) ? NOTHING : undefined))
  expect(error).toMatchObject({ _tag: "StalledUploadError", phase: "uploading", files: ["a", "d/b", "e/c"] })
  expect(error.message).toMatch(/^NOT SYNCED: .*app still has its old files/)
  expect(onBox()).toEqual(OLD)
})

it("waits for a box that has everything by the reply limit, and says that dest may hold part", async () => {
  const { tapped } = await edited()
  vi.stubEnv("BOXSYNC_REPLY_MS", "300")
  const error = await tapped(({ head }) => (head.type === "finished" ? NOTHING : undefined))
  expect(error).toMatchObject({ _tag: "StalledUploadError", phase: "applying", partial: true })
  expect(error.message).toContain("part of this sync")
})

it("still tells what it changed if only the box's last answer was lost", async () => {
  const { tapped, onBox, next } = await edited()
  let answers = 0
  const result = await tapped(({ head }, cut) =>
    head.type === "finished" && answers++ === 0 ? (cut() ?? NOTHING) : undefined,
  )
  expect(result).toMatchObject({ ok: true, sentPaths: ["a", "d/b", "e/c"] })
  expect(onBox()).toEqual(next)
})

it.each([false, true])(
  "lands no torn file when files grow, shrink and vanish after the scan (new dest: %s)",
  async (isNew) => {
    const { local, tapped, onBox } = await edited()
    write(local, { large: randomBytes(3e6).toString("hex") })
    const dest = isNew ? "fresh" : "app"
    const result = await tapped(
      ({ head }) => {
        if (head.type !== "differences" || !fs.existsSync(`${local}/e/c`)) return
        fs.appendFileSync(`${local}/a`, " and more")
        fs.truncateSync(`${local}/large`, 10)
        fs.rmSync(`${local}/e/c`)
      },
      { dest },
    )
    const { ".env": _, ...selected } = readCheckout(local)
    expect(onBox(dest)).toEqual(selected)
    expect(result).toMatchObject({
      ok: true,
      files: 4,
      sentPaths: [...(isNew ? [".gitignore"] : []), "a", "d/b", "large"],
    })
    expect((await tapped(() => undefined, { dest })).sentFiles).toBe(0)
  },
)

it("remembers a file as it went, if it changed while a box's edit was being mended", async () => {
  const { local, dest, tapped, onBox } = await edited()
  await tapped(() => undefined)
  write(dest, { a: "the box's" })
  await tapped(({ head }) => void (head.type === "differences" && write(local, { a: "passing" })))
  write(local, { a: "new a" })
  await tapped(() => undefined)
  expect(onBox().a).toBe("new a")
})

it("leaves dest wholly old or wholly new wherever the stream is cut, and mends it the next time", {
  timeout: 300_000,
}, async () => {
  const { local, root, tapped, onBox } = await edited()
  let total = 0
  await tapped(({ bytes, head }) => {
    total += head.type === "beat" ? 0 : bytes.length
  })
  const outcomes = new Set()
  for (let offset = 0; offset < total + 60; offset += 37) {
    const before = onBox()
    const { ".env": _, ...next } = readCheckout(
      write(local, { a: `a${offset}`, "d/b": `b${offset}`, "e/c": `c${offset}` }),
    )
    let left = offset
    const outcome = await tapped(({ head, bytes }, cut) => {
      if (head.type === "open") left = offset
      left -= bytes.length
      if (left >= 0) return undefined
      cut()
      return bytes.subarray(0, Math.max(0, left + bytes.length))
    })
    outcomes.add(outcome.ok ? "ok" : `${outcome._tag} ${outcome.partial}`)
    expect(outcome.ok ? [next] : outcome.partial ? [before, next] : [before]).toContainEqual(onBox())
    await tapped(() => undefined)
    expect([onBox(), litterIn(root)]).toEqual([next, []])
  }
  expect(outcomes).toEqual(new Set(["ok", "NotSyncedError false", "NotSyncedError true"]))
})

const JUNK = [null, -1, 1e308, 0.5, "", "../..", "/", ".git", "a\0b", [], [[]], [".."], {}, true, "x".repeat(70_000)]

it("ends with a result or a typed error, whatever either side says", { timeout: 3_000_000 }, async () => {
  const { local, root, tapped, onBox } = await edited()
  const large = randomBytes(150_000).toString("hex")
  write(root, { bystander: "kept" })
  const tags = new Set()
  for (const seed of seedsFor("FUZZ", 25)) {
    const roll = dice(seed)
    write(local, { a: `a${seed}`, large: large + seed })
    write(root, { [`app/stale/${seed}`]: "" })
    let left = roll.below(16)
    vi.stubEnv("BOXSYNC_STALL_MS", "400")
    vi.stubEnv("BOXSYNC_REPLY_MS", "400")
    const outcome = await tapped(async ({ head, body, bytes }) => {
      if (left-- !== 0) return undefined
      const damage = (whole: Buffer) => {
        const copy = Buffer.from(whole)
        copy[roll.below(Math.min(copy.length, roll.pick([16, 200, 1e9])))] = roll.pick([0, 255, roll.below(256)])
        return copy
      }
      // The box trusts its own user's choice of dest.
      const fields = Object.keys(head).filter((name) => name !== "dest")
      return roll.pick([
        () => frameOf({ ...head, [roll.pick(fields)]: roll.pick(JUNK) }, body),
        () => frameOf(head, damage(body)),
        () => frameOf(head, body.subarray(0, roll.below(body.length))),
        () => Buffer.concat([bytes, bytes]),
        () => (head.type === "open" ? NOTHING : damage(bytes)),
      ])()
    })
    vi.unstubAllEnvs()
    tags.add(outcome._tag)
    expect([undefined, "NotSyncedError", "StalledUploadError", "InvalidRequestError"], `seed ${seed}`).toContain(
      outcome._tag,
    )
    expect(JSON.stringify(onBox())).not.toContain("SECRET")
    await tapped(() => undefined)
    const { ".env": _, ...selected } = readCheckout(local)
    expect(onBox(), `seed ${seed}`).toEqual(selected)
  }
  expect(tags).toContain("NotSyncedError")
  expect([fs.readdirSync(root), read(root).bystander]).toEqual([[".boxsync", "app", "bystander"], "kept"])
})
