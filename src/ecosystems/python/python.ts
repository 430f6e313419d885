import { parentOf, type RelPath, TOP } from "../../domain/path.ts"
import { type Ecosystem, exclusionsIn, foldersWith, has, textAt, textsIn, tomlAt, valueAt } from "../ecosystem.ts"
import { pinnedIn, ranged } from "../wishes.ts"
import { installerOf, PYPROJECT, TEST_FILE, uvInstall, VENV, venvInstall } from "./install.ts"
import { testSettingsBack } from "./test-settings.ts"

const PYTEST = "python3 -m pytest"

export const python: Ecosystem = {
  name: "python",
  manifests:
    /(^|\/)(pyproject\.toml|setup\.(py|cfg)|uv\.(lock|toml)|poetry\.lock|\.python-version|requirements\/[^/]+\.txt|[\w.-]*(requirements|constraints)[\w.-]*\.txt)$|\.whl$/,
  sources: /\.pyi?$/,
  testFiles: TEST_FILE,
  testSupport: /(^|\/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py)$/,
  testSettingsBack,
  folders: (manifests) => foldersWith(manifests, [PYPROJECT, "setup.py"]),
  folderOfTest: (path) => parentOf(path).replace(/(^|\/)tests?(\/.*)?$/, "") as RelPath,
  members: (manifests, dir) => {
    const workspace = valueAt(tomlAt(manifests, dir, PYPROJECT), "tool", "uv", "workspace")
    return [...textsIn(valueAt(workspace, "members")), ...exclusionsIn(workspace)]
  },
  testCommand: (manifests, dir) => {
    if (uvInstall(manifests, dir)) return "uv run pytest"
    // Of several environments, the tree's PATH leads to the outermost.
    return dir !== TOP && venvInstall(manifests, dir) ? `PATH="$PWD/${VENV}/bin:$PATH" ${PYTEST}` : PYTEST
  },
  kept: [VENV],
  caches: /(^|\/)__pycache__$/,
  // `uv run` installs a local package anew whenever its source has another time, as it has in every other tree.
  restless: /(^|\/)\.venv\/\.lock$|\.dist-info\/(RECORD|uv_cache\.json)$/,
  install: (manifests, dir) => uvInstall(manifests, dir) ?? venvInstall(manifests, dir),
  installerOf,
  // uv gets the Python that `.python-version` names by itself.
  tools: (manifests, dir) =>
    uvInstall(manifests, dir)
      ? ranged("uv", "*")
      : [
          ...pinnedIn("python", textAt(manifests, dir, ".python-version")),
          ...(has(manifests, dir, "poetry.lock") ? ranged("poetry", "*") : []),
        ],
}
