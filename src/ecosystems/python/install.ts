// How a Python project gets its environment: from uv, from Poetry, or else from pip.
import { child, isWithin, nameOf, parentOf, type RelPath, relativeTo, TOP } from "../../domain/path.ts"
import { shellLine } from "../../domain/text.ts"
import {
  arePlainFlags,
  has,
  type Installer,
  isSample,
  type Manifests,
  textAt,
  textsIn,
  tomlAt,
  valueAt,
} from "../ecosystem.ts"

export const VENV = ".venv" as RelPath
export const PYPROJECT = "pyproject.toml"
export const TEST_FILE = /(^|\/)(test_[^/]*|[^/]*_test|tests?)\.py$/

const MAKE_VENV = `python3 -m venv ${VENV} && `
const PIP_INSTALL = `${MAKE_VENV}${VENV}/bin/python -m pip install `
const POETRY_INSTALL = `${MAKE_VENV}VIRTUAL_ENV="$PWD/${VENV}" poetry install --no-interaction`

/** Others, such as those for the docs or for a GPU, may take long or contradict these. */
const REQUIREMENTS =
  /^(requirements([-_./](base|common|dev|development|tests?|testing))?|(dev|tests?)[-_]requirements)\.txt$/
const TEST_EXTRA = /^(tests?|testing)$/

const requirementsAt = ({ paths, read }: Manifests, dir: RelPath): Array<RelPath> =>
  [...paths]
    .filter((path) => isWithin(path, dir) && REQUIREMENTS.test(relativeTo(dir, path)))
    .filter((path) => /^\s*[^#\s]/m.test(read(path) ?? ""))
    .sort()

const pipWords = (manifests: Manifests, dir: RelPath): Array<string> => {
  const file = tomlAt(manifests, dir, PYPROJECT)
  const extras = Object(valueAt(file, "project", "optional-dependencies")) as Record<string, unknown>
  const forTests = Object.keys(extras).filter((name) => TEST_EXTRA.test(name))
  const chosen = forTests.length === 0 && "dev" in extras ? ["dev"] : forTests
  const isPackage = valueAt(file, "build-system") !== undefined || has(manifests, dir, "setup.py")
  const own = isPackage
    ? ["-e", chosen.length === 0 ? "." : `.[${chosen.join(",")}]`]
    : [valueAt(file, "project", "dependencies"), ...chosen.map((name) => extras[name])].flatMap(textsIn)
  return [...requirementsAt(manifests, dir).flatMap((path) => ["-r", relativeTo(dir, path)]), ...own]
}

export const uvInstall = (manifests: Manifests, dir: RelPath): string | undefined => {
  if (!has(manifests, dir, PYPROJECT) || has(manifests, dir, "poetry.lock")) return undefined
  if (has(manifests, dir, "uv.lock")) return "uv sync --locked"
  const file = tomlAt(manifests, dir, PYPROJECT)
  return dir === TOP && (valueAt(file, "tool", "uv") ?? valueAt(file, "dependency-groups")) ? "uv sync" : undefined
}

const isUvMember = (manifests: Manifests, dir: RelPath): boolean =>
  dir !== TOP && valueAt(tomlAt(manifests, TOP, PYPROJECT), "tool", "uv", "workspace") !== undefined

/** Many a repository has a `requirements.txt` for a script or its docs, so it takes Python tests to get an environment. */
export const venvInstall = (manifests: Manifests, dir: RelPath): string | undefined => {
  if (uvInstall(manifests, dir) || isUvMember(manifests, dir)) return undefined
  const words = has(manifests, dir, "poetry.lock") ? undefined : pipWords(manifests, dir)
  if (words?.length === 0 || manifests.hasTests?.(dir, TEST_FILE) === false) return undefined
  return words === undefined ? POETRY_INSTALL : PIP_INSTALL + shellLine([...words, "pytest"])
}

/** An editable install only points at the sources, unless its build compiles them or runs the project's own code. */
const BUILDS_SOURCES = /maturin|scikit.build|mesonpy|backend-path|ext-modules|\.hooks\./
/** A line of a requirements file that copies a folder. */
const COPIED_FOLDER = /^(\.{1,2}(\/\S*)?(?<!\.whl)|.*@ *file:\S*(?<!\.whl))\s*$/m

const buildsSources = ({ paths, read }: Manifests, dir: RelPath): boolean =>
  [...paths]
    .filter((path) =>
      isWithin(path, dir) ? !isSample(parentOf(relativeTo(dir, path))) : isWithin(dir, parentOf(path)),
    )
    .some(
      (path) => nameOf(path) === "setup.py" || (nameOf(path) === PYPROJECT && BUILDS_SOURCES.test(read(path) ?? "")),
    )

const uvInstaller = (flags: string): Installer => ({
  name: "uv",
  folder: VENV,
  makes: (manifests, dir) => {
    const writesLock = !has(manifests, dir, "uv.lock") && !/ --(locked|frozen)\b/.test(flags)
    return [VENV, ...(writesLock ? ["uv.lock"] : [])].map((path) => child(dir, path))
  },
  readsSources: (manifests, dir) =>
    / --no-editable\b/.test(flags) ||
    /\bdirectory = "/.test(textAt(manifests, dir, "uv.lock")) ||
    buildsSources(manifests, dir),
})

const venvInstaller = (name: string): Installer => ({
  name,
  folder: VENV,
  programs: `${VENV}/bin`,
  makes: (_, dir) => [child(dir, VENV)],
  readsSources: (manifests, dir) =>
    /type = "directory"/.test(textAt(manifests, dir, "poetry.lock")) ||
    requirementsAt(manifests, dir).some((path) => COPIED_FOLDER.test(manifests.read(path) ?? "")) ||
    buildsSources(manifests, dir),
})

export const installerOf = (cmd: string): Installer | undefined => {
  if (cmd === POETRY_INSTALL) return venvInstaller("poetry")
  if (cmd.startsWith(PIP_INSTALL) && !/[;&|`$\n]/.test(cmd.slice(PIP_INSTALL.length).replace(/'[^']*'/g, "")))
    return venvInstaller("python3")
  const flags = /^uv +sync((?: +\S+)*)$/.exec(cmd)?.[1]
  return flags !== undefined && arePlainFlags(flags) ? uvInstaller(flags) : undefined
}
