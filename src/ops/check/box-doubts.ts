// Doubts that no run can raise: what the box was not sent, and what was not tested at all.

import { posix } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { callerTerms } from "../../domain/caller.ts"
import { FOLDER } from "../../domain/entry.ts"
import { checkTreeOf, child, enclosing, isEntryPath, isWithin, nameOf, type RelPath, shown } from "../../domain/path.ts"
import { PROJECT_FILE } from "../../domain/project.ts"
import { distinct, someOf } from "../../domain/text.ts"
import type { Terms } from "../../domain/voice.ts"
import { isInstallFolder, isManifest, keptInCleanRoom } from "../../ecosystems/all.ts"
import { Fs } from "../../fs/service.ts"
import { Git } from "../../git/service.ts"
import { type Attempt, fileOf, type Result, testsOf } from "../../verdict/attempt.ts"
import { among } from "../../verdict/doubts.ts"
import { judge } from "../../verdict/judge.ts"
import { firstWhole, type Ledger, type WeighedDoubt } from "../../verdict/ledger.ts"
import { someResults } from "../../verdict/words.ts"
import { wrongToolsWarning } from "../prepare/prepare.ts"
import { consider } from "../trial/consider.ts"
import type { Checking } from "./clean-room.ts"
import type { FirstRun, Inquiry } from "./inquiry.ts"
import { untestedProjects } from "./versions.ts"

const MOST_FILES_READ = 20
const MOST_FILE_BYTES = 1_000_000
const MOST_PATHS_ASKED = 200

/** Examples of such a file are no settings. */
const isEnvFile = (path: RelPath): boolean => /^\.env(?:\.(?!example|sample|template|dist)[\w.-]+)?$/.test(nameOf(path))

/** In a message any word may be a path. In a test's code, only the start of a string is taken for one. */
const PATH_IN_MESSAGE = /[\w@.~-]*(?:\/[\w@.~-]+)+|[\w@-]*\.[\w.-]*\w/g
const PATH_IN_CODE = /(?<=["'`])[\w@./~-]+(?=["'`$])/g

/** The paths that these tests or their messages name, counted from each place that they might count from. */
const pathsNamedBy = ({ own, box }: FirstRun, tests: ReadonlyArray<Result>): Checking<Array<RelPath>> =>
  Effect.gen(function* () {
    const { snapshot } = own
    const isSmall = (path: string): path is RelPath =>
      (snapshot.tree.get(path as RelPath)?.size ?? Number.POSITIVE_INFINITY) <= MOST_FILE_BYTES
    const filesOf = (test: Result): Array<RelPath> => distinct([fileOf(test), test.failure?.file ?? ""]).filter(isSmall)
    const files = distinct(tests.flatMap(filesOf)).slice(0, MOST_FILES_READ) as Array<RelPath>
    const texts = yield* (yield* Fs).contents(snapshot, files)
    const inCode = new Map(files.map((file) => [file, texts.get(file)?.toString().match(PATH_IN_CODE) ?? []]))
    const sources = new Map(tests.map((test) => [`${fileOf(test)}\0${test.failure?.message}`, test]))
    return distinct(
      [...sources.values()].slice(0, MOST_PATHS_ASKED).flatMap((test) => {
        const words = [
          ...(test.failure?.message.match(PATH_IN_MESSAGE) ?? []),
          ...filesOf(test).flatMap((file) => inCode.get(file) ?? []),
        ]
        const folders = ["", box.plan.within, test.source.folder, posix.dirname(fileOf(test))]
        return words.flatMap((word) => folders.map((folder) => posix.join(folder, word).replace(/\/$/, "")))
      }),
    ).filter(isEntryPath)
  })

/** What the checkout has or needs, was not sent, and could be why these tests fail or are skipped. */
const leftHome = (run: FirstRun, tests: ReadonlyArray<Result>): Checking<Array<RelPath>> =>
  Effect.gen(function* () {
    const { own, box, first } = run
    const { selection, tree } = own.snapshot
    const rules = yield* selection.copyRules
    const made = new Set([...first.prepared.made, ...keptInCleanRoom(own.manifests)])
    const isInQuestion = (path: RelPath): boolean =>
      !tree.has(path) &&
      !tree.holdsFolder(path) &&
      !rules.excludes(path) &&
      enclosing(path, made) === undefined &&
      !path.split("/").some((name) => isInstallFolder(name as RelPath))
    const folders = tests.map(({ source }) => source.folder as RelPath)
    const settings = (yield* selection.ignoredSettings).filter(
      (path) =>
        isEnvFile(path) &&
        folders.some(
          (folder) => isWithin(folder, posix.dirname(`/${path}`).slice(1) as RelPath) || isWithin(path, folder),
        ),
    )
    const named = (yield* pathsNamedBy(run, tests)).filter(isInQuestion)
    const candidates = distinct([...settings.filter(isInQuestion), ...named]) as Array<RelPath>
    const files = (yield* Fs).filesAt(selection.folder, candidates).slice(0, MOST_PATHS_ASKED)
    const ignored = new Set(yield* rules.ignored(files.map(({ file }) => file)))
    const paths = files.filter(({ file }) => ignored.has(file) && !rules.excludes(file)).map(({ path }) => path)
    // The command may have made it, or it may have been copied from dest.
    const there = checkTreeOf(box.synced.own.opened.folder, "mine")
    return yield* Effect.filter(paths, (path) => Effect.isFailure(box.call.endpoint.files.list(child(there, path), [])))
  })

const ways = (paths: ReadonlyArray<RelPath>, terms: Terms): string => {
  const globs = paths.slice(0, 3).map((path) => `/${path}`)
  return `To send it, pass ${terms.set({ include: globs })}. If it is not needed, say so with ${terms.set({ exclude: globs })}, or in .boxsyncignore.`
}

/** A failure that the box causes is not an old failure, and a skip that it causes is no pass. */
const aboutExcusedTests = (run: FirstRun, tests: ReadonlyArray<Result>, terms: Terms): Checking<Array<WeighedDoubt>> =>
  Effect.gen(function* () {
    if (tests.length === 0) return []
    const ignored = yield* leftHome(run, tests)
    const { tree } = run.own.snapshot
    const rules = yield* run.own.snapshot.selection.copyRules
    const empty = tree.pathsWhere(({ mode }, path) => mode === FOLDER && !rules.excludes(path))
    const effect = `That could be why ${someResults(tests)} ${tests.some(({ outcome }) => outcome === "failed") ? "fails in both trees" : "is skipped"}, and hide what your change does to it.`
    const checkOut =
      run.box.plan.commit === undefined ? "Run git submodule update --init" : `Pass ${terms.set({ submodules: true })}`
    return among(
      ignored.length > 0 && {
        code: "left-home",
        about: "mine",
        message: `Your checkout has ${someOf(ignored, 3)}, which git ignores, so the box does not. ${effect} ${ways(ignored, terms)}`,
      },
      empty.length > 0 && {
        code: "left-home",
        about: "mine",
        message: `The submodule ${someOf(empty, 3)} is empty on the box. ${effect} ${checkOut}. If it is not needed, say so with ${terms.set({ exclude: empty.slice(0, 3).map((path) => `/${path}`) })}`,
      },
    )
  })

/** What the change touches, and no run can have seen. */
const aboutTheChange = ({ box, own, against, first }: FirstRun): Checking<Array<WeighedDoubt>> =>
  Effect.gen(function* () {
    if (Either.isLeft(against)) return []
    const { change } = against.right
    const { selection } = own.snapshot
    const hasExcluded = [selection, change.base.selection].some(({ facts }) => facts.excluded.length > 0)
    const since = change.base.selection.facts.commitSha as string
    const touched = hasExcluded
      ? yield* (yield* Git).trackedChanges(selection.folder, since, box.plan.commit && selection.facts.commitSha)
      : []
    const excluded = touched.length === 0 ? [] : touched.filter((yield* selection.copyRules).excludes)
    const untested = untestedProjects(box.plan, own, change)
    const isStale = first.synced.applied.deps.some(({ state }) => state === "stale")
    const manifests = change.files.map(({ path }) => path).filter(isManifest)
    return among(
      excluded.length > 0 && {
        code: "left-home",
        about: "mine",
        message: `Your change touches ${someOf(excluded, 3)}, which is excluded, so no run had it. Send it, or take it out of the change.`,
      },
      untested.length > 0 && {
        code: "untested-project",
        about: "mine",
        message: `Your change touches the ${untested
          .map(({ ecosystem, dir }) => `${ecosystem} project in ${shown(dir)}`)
          .slice(0, 3)
          .join(
            " and the ",
          )}, and nothing tells how that is tested. Name the commands that count under "checks" in ${PROJECT_FILE}.`,
      },
      isStale &&
        manifests.length > 0 && {
          code: "shared-install",
          about: "mine",
          explainsFailures: true,
          message: `Your change touches ${someOf(manifests, 3)}, and the install that was taken from dest does not match it. Let set-up install in each tree, or install in dest again.`,
        },
    )
  })

export const withDoubtsOfTheBox = ({ lead, ledger }: Inquiry): Checking<Ledger> =>
  Effect.gen(function* () {
    const terms = yield* callerTerms
    const { oldFailures, verdict } = yield* consider(ledger, () => judge(ledger, terms))
    const skipped = testsOf(firstWhole(ledger, "mine") as Attempt).filter(({ outcome }) => outcome === "skipped")
    const excused = verdict === "broken" ? [] : [...oldFailures, ...skipped]
    const wrongTools = oldFailures.length > 0 ? wrongToolsWarning(lead.first.prepared.tools) : undefined
    const doubts = among(
      ...(yield* aboutTheChange(lead)),
      ...(yield* aboutExcusedTests(lead, excused, terms)),
      wrongTools !== undefined && {
        code: "wrong-tool",
        about: "both",
        message: `${wrongTools} That could be why ${someResults(oldFailures)} fails in both trees. The note says how to get the right one.`,
      },
    )
    return { ...ledger, doubts: [...ledger.doubts, ...doubts] }
  }).pipe(lead.box.doing)
