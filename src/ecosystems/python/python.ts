import { child, isWithin, nameOf, parentOf, type RelPath, relativeTo, TOP } from "../../domain/path.ts"
import {
  arePlainFlags,
  type Ecosystem,
  exclusionsIn,
  foldersWith,
  has,
  isSample,
  type Manifests,
  textAt,
  textsIn,
  tomlAt,
  valueAt,
} from "../ecosystem.ts"
import { testSettingsBack } from "./test-settings.ts"

export const VENV = ".venv" as RelPath

const PYPROJECT = "pyproject.toml"

const uvInstall = (manifests: Manifests, dir: RelPath): string | undefined => {
  if (!has(manifests, dir, PYPROJECT)) return undefined
  if (has(manifests, dir, "uv.lock")) return "uv sync --locked"
  const project = tomlAt(manifests, dir, PYPROJECT)
  return dir === TOP && (valueAt(project, "tool", "uv") ?? valueAt(project, "dependency-groups"))
    ? "uv sync"
    : undefined
}

/** An editable install only points at the sources, unless its build compiles them or runs the project's own code. */
const BUILDS_SOURCES = /maturin|scikit.build|mesonpy|backend-path|ext-modules|\.hooks\./

const buildsSources = ({ paths, read }: Manifests, dir: RelPath): boolean =>
  [...paths]
    .filter((path) =>
      isWithin(path, dir) ? !isSample(parentOf(relativeTo(dir, path))) : isWithin(dir, parentOf(path)),
    )
    .some(
      (path) => nameOf(path) === "setup.py" || (nameOf(path) === PYPROJECT && BUILDS_SOURCES.test(read(path) ?? "")),
    )

export const python: Ecosystem = {
  name: "python",
  manifests: /(^|\/)(pyproject\.toml|setup\.(py|cfg)|uv\.(lock|toml)|\.python-version)$|\.whl$/,
  sources: /\.pyi?$/,
  testFiles: /(^|\/)(test_[^/]*|[^/]*_test|tests?)\.py$/,
  testSupport: /(^|\/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py)$/,
  testSettingsBack,
  folders: (manifests) => foldersWith(manifests, [PYPROJECT, "setup.py"]),
  folderOfTest: (path) => parentOf(path).replace(/(^|\/)tests?(\/.*)?$/, "") as RelPath,
  members: (manifests, dir) => {
    const workspace = valueAt(tomlAt(manifests, dir, PYPROJECT), "tool", "uv", "workspace")
    return [...textsIn(valueAt(workspace, "members")), ...exclusionsIn(workspace)]
  },
  testCommand: (manifests, dir) => (uvInstall(manifests, dir) ? "uv run pytest" : "python3 -m pytest"),
  kept: [VENV],
  caches: /(^|\/)__pycache__$/,
  // `uv run` installs a local package anew whenever its source has another time, as it has in every other tree.
  restless: /(^|\/)\.venv\/\.lock$|\.dist-info\/(RECORD|uv_cache\.json)$/,
  install: uvInstall,
  installerOf: (cmd) => {
    const flags = /^uv +sync((?: +\S+)*)$/.exec(cmd)?.[1]
    if (flags === undefined || !arePlainFlags(flags)) return undefined
    return {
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
    }
  },
}
