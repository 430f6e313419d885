// The table of ecosystems, and the questions that every row answers for its own files.
import { child, foldersOf, isWithin, nameOf, parentOf, type RelPath, TOP } from "../domain/path.ts"
import { type Ecosystem, type Installer, isSample, type Manifests } from "./ecosystem.ts"
import { go } from "./go/go.ts"
import { jvm } from "./jvm/jvm.ts"
import { NODE_MODULES } from "./node/lockfiles.ts"
import { node } from "./node/node.ts"
import { VENV } from "./python/install.ts"
import { python } from "./python/python.ts"
import { rust } from "./rust/rust.ts"

/** Where one folder holds several, the earlier one gives its usual test command. */
export const ECOSYSTEMS: ReadonlyArray<Ecosystem> = [node, rust, python, go, jvm]

const anyOf = (...patterns: ReadonlyArray<RegExp | undefined>): RegExp =>
  new RegExp(patterns.flatMap((pattern) => pattern?.source ?? []).join("|"))

const MANIFEST = anyOf(/(^|\/)(\.tool-versions|\.?mise\.toml|Makefile)$/, ...ECOSYSTEMS.map((one) => one.manifests))

/** Whether a file says what a project is, or what to install. */
export const isManifest = (path: RelPath): boolean => MANIFEST.test(path) && !`/${path}`.includes(`/${NODE_MODULES}/`)

const SOURCE =
  /\.(?:[cm]?[jt]sx?|py|go|rs|java|kt|scala|groovy|clj|c|cc|cpp|cxx|h|hpp|m|mm|cs|fs|rb|php|swift|dart|ex|erl|hs|ml|lua|pl|pm|r|jl|zig|pyx|sh|vue|svelte|astro)$/i

/** Whether a file is in a programming language, as far as its name can tell. */
export const isSourceFile = (path: RelPath): boolean => SOURCE.test(path)

/** Whether a path that a step makes holds installed packages. */
export const isInstallFolder = (path: RelPath): boolean => [NODE_MODULES, VENV].includes(nameOf(path))

/** Settings that an installer obeys whether or not they were synced. */
export const INSTALL_SETTINGS = [".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "uv.toml", ".python-version"]

/** The box's own settings for installers, counted from its user's home. */
export const INSTALL_SETTINGS_IN_HOME = [
  ".npmrc",
  ".yarnrc",
  ".yarnrc.yml",
  ".bunfig.toml",
  ".config/uv/uv.toml",
  ".config/pip/pip.conf",
]

const CACHE = anyOf(...ECOSYSTEMS.map(({ caches }) => caches))
const RESTLESS = anyOf(...ECOSYSTEMS.map(({ restless }) => restless))

export const isCache = (path: RelPath): boolean => CACHE.test(path)

export const isRestless = (path: RelPath): boolean => RESTLESS.test(path)

const TEST_FILE = anyOf(/\.bats$|_(spec|test)\.(rb|exs)$|Tests?\.(cs|php)$/, ...ECOSYSTEMS.map((one) => one.testFiles))
/** Folders of what tests use. A file in one is no test, whatever its name. */
const TEST_DATA = /(^|\/)(__(snapshots|mocks|fixtures)__|testdata|fixtures?)\//
const TEST_HELPER = /(^|\/)(tests?|__tests__)\/(.*\/)?(helpers?|support|utils?|common|setup)(\/|\.\w+$)/
const NAMED_AS_TEST = /[._-](test|spec)s?\.\w+$|(^|\/)test[_-][^/]*$/
const TEST_SIDE = anyOf(
  TEST_FILE,
  TEST_DATA,
  /(^|\/)(tests?|specs?|__tests__|test[_-]?(helpers?|utils?))\/|[._-](test|spec)s?\.\w+$|\.(snap|snapshot|golden)$/,
  ...ECOSYSTEMS.map((one) => one.testSupport),
)

/** Whether a file holds tests, as far as its path can tell. */
export const isTestFile = (path: RelPath): boolean =>
  TEST_FILE.test(path) && !TEST_DATA.test(path) && (NAMED_AS_TEST.test(path) || !TEST_HELPER.test(path))

/**
 * Whether a whole file is for tests alone: a test file, a helper, a fixture, a snapshot or a runner's settings.
 * A manifest that holds such settings among others, as `package.json` and `pyproject.toml` may, is not.
 */
export const isTestSide = (path: RelPath): boolean => TEST_SIDE.test(path)

const TEST_SETTINGS = anyOf(...ECOSYSTEMS.map((one) => one.testSupport))

/** Whether a runner takes a file up by itself, so that it acts on tests which never name it. */
export const isTestSettings = (path: RelPath): boolean => TEST_SETTINGS.test(path)

export const testSettingsBack: NonNullable<Ecosystem["testSettingsBack"]> = (...file) =>
  ECOSYSTEMS.map((one) => one.testSettingsBack?.(...file)).find((text) => text !== undefined)

/** The paths that may outlast a run in a clean room: installed dependencies, and caches that check their own inputs. */
export const keptInCleanRoom = (manifests: Manifests): Array<RelPath> => [
  ...new Set([
    ...ECOSYSTEMS.flatMap(({ folders, kept }) =>
      folders(manifests).flatMap((dir) => kept.map((path) => child(dir, path))),
    ),
    ...deriveInstalls(manifests).flatMap(({ dir, out }) => out.map((path) => child(dir, path))),
  ]),
]

/** The installer that this line is, if it is nothing more. */
export const installerOf = (cmd: string): Installer | undefined =>
  ECOSYSTEMS.map((one) => one.installerOf?.(cmd.trim())).find(Boolean)

export interface InstallStep {
  readonly dir: RelPath
  readonly cmd: string
  readonly out: ReadonlyArray<RelPath>
}

/** A repository of examples can have hundreds of lockfiles. */
const MOST_DERIVED = 8

export const outermostFirst = (a: RelPath, b: RelPath): number =>
  foldersOf(a).length - foldersOf(b).length || (a < b ? -1 : Number(a > b))

/** The installs of the project at the top, and of those below it that have their own and are no samples. */
export const deriveInstalls = (manifests: Manifests): Array<InstallStep> =>
  [...new Set([TOP, ...[...manifests.paths].map(parentOf)])]
    .filter((dir) => !isSample(dir))
    .sort(outermostFirst)
    .flatMap((dir) =>
      ECOSYSTEMS.flatMap(({ install }) => {
        const cmd = install?.(manifests, dir)
        return cmd === undefined ? [] : { dir, cmd, out: [(installerOf(cmd) as Installer).folder] }
      }),
    )
    .slice(0, MOST_DERIVED)

/** The manifests that an install in `dir` reads: those below it, and those of the folders around it. */
export const manifestsFor = ({ paths }: Manifests, dir: RelPath): Array<RelPath> =>
  [...paths].filter((path) => isWithin(path, dir) || isWithin(dir, parentOf(path)))
