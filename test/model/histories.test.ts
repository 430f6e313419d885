import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { pull } from "../../src/front/operations/pull.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { callIn, keptBy } from "../pull/support.ts"
import { client } from "../support/client.ts"
import { type Dice, dice, seedsFor } from "../support/dice.ts"
import { git, read, scratch, write } from "../support/disk.ts"
import { syncTidily } from "../sync/support.ts"
import { commitAll, fileChange, gitChange, kindAt, ownIgnoreFile } from "./changes.ts"
import {
  committed,
  contentOf,
  type Files,
  filesIn,
  foresee,
  foreseePull,
  isWithin,
  protectedAmong,
  selectionOf,
} from "./model.ts"

const SYNCS = 3
const PER_TEST = 20

const someRequest = (dice: Dice, local: string) => {
  const present = [...filesIn(local, ".git").keys()].filter((path) => !path.includes("node_modules"))
  const named = () => dice.pick([dice.pick(present), dice.pick(present).split("/")[0]])
  const includeIgnored = dice.chance(0.1)
  return {
    commit: dice.chance(0.25) ? "HEAD" : undefined,
    alsoPaths: present.length > 0 && dice.chance(0.25) ? [named(), named()] : undefined,
    includeIgnored,
    exclude: dice.chance(0.2) ? [dice.pick(["b", "x.log", "a/b"])] : undefined,
    prune: !includeIgnored && dice.chance(0.4),
    baseline: dice.chance(0.15) ? "HEAD" : undefined,
    baselineDeps: false,
    inPlace: dice.chance(0.15),
    submodules: dice.chance(0.1),
  }
}

const hasEmptyFolder = (folder: string) =>
  fs.lstatSync(folder).isDirectory() &&
  (fs.readdirSync(folder).length === 0 || fs.readdirSync(folder).some((name) => hasEmptyFolder(`${folder}/${name}`)))

/** One tree on the box, and what the model knows of its past. */
const boxTree = (folder: string, local: string) => {
  const ours: Files = new Map()
  let last: { sent: Set<string>; exclude?: string[] } | undefined

  const beforePull = (request) => {
    const { here, there, paths, taken, conflicts, kept } = foreseePull(
      { local, dest: folder },
      request,
      ours,
      last?.sent,
      last?.exclude,
    )
    const inHead = committed(local, "HEAD")
    const isUncommitted = (path: string) => here.has(path) && contentOf(here.get(path)) !== contentOf(inHead.get(path))
    return (outcome) => {
      expect(filesIn(folder)).toEqual(there)
      const now = filesIn(local, ".git")
      if (!outcome.ok) {
        expect(now).toEqual(here)
        if (/Both sides/.test(outcome.message)) expect(outcome.paths).toEqual(conflicts)
        else if (/local edits/.test(outcome.message))
          expect(!request.changed && outcome.paths.every(isUncommitted)).toBe(true)
        else if (/empty or gone|has no file or folder/.test(outcome.message)) expect(there.size).toBe(0)
        else {
          expect(outcome.message).toContain("in the way")
          for (const path of outcome.paths)
            expect(kindAt(local, path) === "folder" ? there.has(path) : taken.some((one) => isWithin(one, path))).toBe(
              true,
            )
        }
        return
      }
      expect(conflicts).toEqual([])
      for (const path of new Set([...here.keys(), ...there.keys(), ...now.keys()]))
        expect(contentOf(now.get(path)), path).toBe(contentOf((taken.includes(path) ? there : here).get(path)))
      expect(outcome.deletedPaths ?? []).toEqual(taken.filter((path) => !there.has(path)))
      expect(outcome.keptPaths ?? []).toEqual(expect.arrayContaining(kept))
      for (const path of taken.filter(isUncommitted))
        expect(contentOf(filesIn(keptBy(outcome)).get(path)), path).toBe(contentOf(here.get(path)))

      const agreed = request.changed
        ? paths.filter((path) => !outcome.keptPaths?.includes(path))
        : outcome.receivedPaths
      const shielded = request.changed
        ? new Set()
        : protectedAmong(
            local,
            agreed.filter((path) => !ours.has(path)),
            {},
          )
      for (const path of agreed.filter((path) => !shielded.has(path)))
        there.has(path) ? ours.set(path, there.get(path)) : ours.delete(path)
    }
  }

  const beforeSync = (request, isTidy: boolean) => {
    const before = filesIn(folder)
    const selection = selectionOf(local, request)
    for (const [path, entry] of selection) {
      const withBit = entry.replace(/^644/, "755").replace(/^600/, "700")
      if (ours.get(path) === entry && before.get(path) === withBit) selection.set(path, withBit)
    }
    const foreseen = foresee({ local, dest: folder }, request, selection, before, ours, isTidy)
    // The model does not see empty folders, and a protected one in the way may not be deleted.
    const mayBeBlocked = [...selection.keys()].some(
      (path) => kindAt(folder, path) === "folder" && hasEmptyFolder(`${folder}/${path}`),
    )
    return {
      before,
      overwritten: foreseen.overwritten,
      replaced: foreseen.replaced,
      isEmpty: selection.size === 0,
      expectFailure: (message: string) => {
        expect(message).toMatch(/NOT SYNCED.*\n.*is a folder on the box/)
        expect(foreseen.isBlocked || mayBeBlocked).toBe(true)
        expect(filesIn(folder)).toEqual(before)
      },
      expectSuccess: (result) => {
        expect(foreseen.isBlocked).toBe(false)
        expect(filesIn(folder)).toEqual(foreseen.after)
        expect(result).toMatchObject({
          files: selection.size,
          sentPaths: foreseen.sent,
          changedOnBox: foreseen.sent.length,
        })
        expect([result.staleInDest?.paths ?? [], result.pruned ?? 0]).toEqual([
          foreseen.stale.slice(0, 20),
          foreseen.pruned,
        ])
        const isWhole = request.commit || !request.alsoPaths
        for (const path of ours.keys())
          if (!foreseen.after.has(path) && (isWhole || before.has(path))) ours.delete(path)
        if (isWhole) last = { sent: new Set(selection.keys()), exclude: request.exclude }
        for (const [path, entry] of selectionOf(local, request)) ours.set(path, entry)
      },
    }
  }
  return { beforeSync, beforePull, canPull: () => last !== undefined }
}

const live = async (seed: number, run, root: string, template: string, log: string[]) => {
  const roll = dice(seed)
  const [local, home] = [scratch(), `${root}/${seed}`]
  const [dest, outside] = [`${home}/app`, `${home}/outside`]
  write(outside, { a: "kept", "b/a": "kept" })
  fs.cpSync(template, local, { recursive: true })
  const make = (top: string, change) => {
    log.push(`${top === local ? "here" : "box"}: ${change.text}`)
    change.apply(top)
  }
  const edit = (top: string) => make(top, fileChange(roll, [...filesIn(top, ".git").keys()], outside))
  for (let count = 0; count < 8; count++) edit(local)
  make(local, commitAll)
  const [own, baseline] = [boxTree(dest, local), boxTree(`${dest}-baseline`, local)]

  for (let step = 0; step < SYNCS; step++) {
    for (let count = roll.below(4); count > 0; count--) edit(local)
    if (roll.chance(0.5)) make(local, gitChange(roll))
    if (fs.existsSync(dest)) for (let count = roll.below(4); count > 0; count--) edit(dest)
    if (fs.existsSync(dest) && roll.chance(0.15)) make(dest, ownIgnoreFile(roll))
    if (own.canPull() && roll.chance(0.6)) {
      const fields = { changed: roll.chance(0.7), force: roll.chance(0.25) }
      log.push(`pull ${JSON.stringify(fields)}`)
      const check = own.beforePull(fields)
      check(await run(Effect.merge(pull({ id: `dir:${root}`, path: `${seed}/app`, localPath: local, ...fields }))))
      for (let count = roll.below(3); count > 0; count--) edit(roll.pick([local, dest]))
    }
    const [fields, isTidy] = [someRequest(roll, local), roll.chance(0.2)]
    log.push(`${isTidy ? "tidy " : ""}sync ${JSON.stringify(fields)}`)
    const request = { id: `dir:${root}`, localPath: local, dest: `${seed}/app`, ...fields }
    const attempt = (more) => run(Effect.merge((isTidy ? syncTidily : sync)({ ...request, ...more })))
    const expected = own.beforeSync(fields, isTidy)
    const ofBaseline =
      fields.baseline && baseline.beforeSync({ commit: "HEAD", exclude: fields.exclude, prune: fields.prune }, true)

    const dry = await attempt({ dryRun: true })
    expect(filesIn(dest)).toEqual(expected.before)
    const real = await attempt({})
    expect([dry._tag, dry.ok, dry.sentPaths, dry.baseline?.sentPaths]).toEqual([
      real._tag,
      real.ok,
      real.sentPaths,
      real.baseline?.sentPaths,
    ])
    if (fields.prune && expected.isEmpty && !fields.alsoPaths)
      expect(real).toMatchObject({ _tag: "InvalidRequestError", field: "prune" })
    else if (real._tag !== undefined) expected.expectFailure(real.message)
    else {
      expected.expectSuccess(real)
      const lost = [...expected.overwritten.keys()].sort()
      expect([dry.overwritten?.paths ?? [], real.overwritten?.paths ?? []]).toEqual([expected.replaced, lost])
      if (lost.length > 0) {
        const { localPath } = await run(pull({ ...callIn(real, "overwritten"), localPath: scratch() }))
        expect(filesIn(localPath)).toEqual(expected.overwritten)
      }
      if (!fields.prune && !isTidy) expect(dry.staleInDest).toEqual(real.staleInDest)
      if (ofBaseline) real.ok ? ofBaseline.expectSuccess(real.baseline) : ofBaseline.expectFailure(real.baseline.error)
    }
    expect(read(outside)).toEqual({ a: "kept", "b/a": "kept" })
    expect(
      fs.readdirSync(home).filter((name) => !["app", "app-baseline", "outside"].some((known) => isWithin(name, known))),
    ).toEqual([])
  }
  for (const folder of [local, home]) fs.rmSync(folder, { recursive: true })
}

const seeds = seedsFor("HISTORIES", 8)
const batches = seeds.filter((_, at) => at % PER_TEST === 0)

it.each(batches)("does as the model says in random histories, from seed %i", { timeout: 600_000 }, async (first) => {
  const [root, template] = [scratch(), scratch()]
  git(template, "init", "-q", "--template=")
  const clients = [client(), client({ isLongLived: true })]
  for (const seed of seeds.filter((seed) => seed >= first && seed < first + PER_TEST)) {
    const log: string[] = []
    await live(seed, clients[seed % 2].run, root, template, log).catch((error) => {
      error.message = `Seed ${seed}:\n${log.join("\n")}\n${error.message}`
      throw error
    })
  }
})
