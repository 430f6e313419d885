import { expect, it } from "vitest"
import { deriveInstalls, installerOf, isManifest } from "../../src/ecosystems/all.ts"
import { wantedTools } from "../../src/ecosystems/tools.ts"

const manifestsOf = (files) => ({
  paths: new Set(Object.keys(files).filter(isManifest)),
  read: (path) => (typeof files[path] === "object" ? JSON.stringify(files[path]) : files[path]),
})

// biome-ignore format: a table
it.each([
  [{ "package.json": {}, "package-lock.json": "" }, []],
  [{ ".nvmrc": "\uFEFF# ours\r\nv20.1.0\r\n", "package.json": { engines: { node: ">=18" } } }, ["node 20.1.0: 20.1.0"]],
  [{ ".node-version": "lts/iron" }, ["node >=20.0.0 <21.0.0-0: 20"]],
  [{ ".nvmrc": "lts/*" }, ["node *: lts"]],
  [{ "package.json": { engines: { node: "^20.19 || >=22.12" } } }, ["node ^20.19 || >=22.12: 20"]],
  [{ "package.json": { engines: { node: "~22.3.1" } } }, ["node ~22.3.1: 22.3"]],
  [{ "package.json": { engines: { node: "nonsense" } } }, []],
  [{ "package.json": { packageManager: "pnpm@9.15.0+sha512.ab" }, "pnpm-lock.yaml": "" }, ["pnpm 9.15.0: 9.15.0"]],
  [{ "package.json": { devEngines: { packageManager: { name: "yarn", version: "^4.1" } } } }, ["yarn ^4.1: 4"]],
  [{ "package.json": {}, "pnpm-lock.yaml": "lockfileVersion: '6.0'" }, ["pnpm 8: 8"]],
  [{ "package.json": {}, "pnpm-lock.yaml": "lockfileVersion: '9.0'", "a/package.json": { scripts: { a: "a" } } }, ["pnpm >=9: 10"]],
  [{ "package.json": {}, "yarn.lock": "__metadata:\r\n  version: 8" }, ["yarn >=4: 4"]],
  [{ "package.json": {}, "yarn.lock": "", ".tool-versions": "nodejs 22.1.0 20\nyarn 1.22.1 # old\nruby 3" }, ["node 22.1.0: 22.1.0", "yarn 1.22.1: 1.22.1"]],
  [{ "mise.toml": '[tools]\npython = ["3.12.1"]\ngo = { version = "1.22.1" }', "go.mod": "go 1.18" }, ["python 3.12.1: 3.12.1", "go 1.22.1: 1.22.1"]],
  [{ "go.mod": "module m\r\ngo 1.23\r\n", "rust-toolchain.toml": '[toolchain]\nchannel = "nightly"' }, ["go >=1.23: 1.23.0", "rust undefined: nightly"]],
  [{ "pyproject.toml": "", "uv.lock": "", ".python-version": "3.12" }, ["uv *: latest"]],
  [{ "api/go.mod": "go 1.22.1", "cli/Cargo.toml": "", "cli/rust-toolchain": "1.80.0" }, ["go >=1.22.1: 1.22.1"]],
])("reads the tools of %j", (files, expected) =>
  expect(wantedTools(manifestsOf(files), ["cd api && go test"]).map(({ name, range, spec }) => `${name} ${range}: ${spec}`)).toEqual(expected),
)

// biome-ignore format: a table
it.each([
  [{ "requirements.txt": "a", "requirements-dev.txt": "b", "requirements-docs.txt": "c" }, "pip install -r requirements-dev.txt -r requirements.txt pytest"],
  [{ "pyproject.toml": '[build-system]\n[project.optional-dependencies]\ntest = ["a"]\ndev = ["b"]' }, "pip install -e '.[test]' pytest"],
  [{ "pyproject.toml": '[project]\ndependencies = ["a; os_name != \'nt\'"]' }, `pip install 'a; os_name != '\\''nt'\\''' pytest`],
  [{ "pyproject.toml": "", "poetry.lock": "" }, "poetry install --no-interaction"],
  [{ "pyproject.toml": "[tool.ruff]", "requirements.txt": "# none\r\n" }, undefined],
])("makes an environment for %j", (files, end) => {
  const lines = deriveInstalls(manifestsOf(files)).map(({ cmd }) => [cmd.slice(-end.length), installerOf(cmd).folder])
  expect(lines).toEqual(end === undefined ? [] : [[end, ".venv"]])
})
