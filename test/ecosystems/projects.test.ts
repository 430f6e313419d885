import { expect, it } from "vitest"
import { Tree } from "../../src/domain/tree.ts"
import { isManifest, isTestFile, isTestSide, keptInCleanRoom } from "../../src/ecosystems/all.ts"
import { projectsOf, projectsTouched } from "../../src/ecosystems/projects.ts"

const TESTED = '{"scripts":{"test":"x"}}'
const PYTEST = "python3 -m pytest"
const CARGO = "cargo test --no-fail-fast"

const manifestsOf = (files) => ({ paths: new Set(Object.keys(files).filter(isManifest)), read: (path) => files[path] })
const projectsIn = (files) =>
  projectsOf(
    manifestsOf(files),
    Tree.of(new Map(Object.keys(files).map((path) => [path, { mode: 0o644, hash: "", size: 0 }]))),
  )

it.each([
  [{ "package.json": `\uFEFF${TESTED}`, "esm/package.json": '{"type":"module"}' }, [" node npm test"]],
  [{ "package.json": "[broken", "examples/a/package.json": TESTED }, [" node undefined"]],
  [{ "package.json": TESTED, "tool/pyproject.toml": "" }, [" node npm test", `tool python ${PYTEST}`]],
  [
    { "package.json": TESTED, "tool/tests/unit/test_a.py": "", "tool/b/test_b.py": "", "test/fixtures/test_c.py": "" },
    [" node npm test", `tool python ${PYTEST}`],
  ],
  [
    {
      "package.json": '{"workspaces":{"packages":["./p/*/"]}}',
      "p/a/package.json": TESTED,
      "site/package.json": TESTED,
    },
    [" node npm run test --workspaces --if-present", "site node npm test"],
  ],
  [
    {
      "pnpm-workspace.yaml": "packages:\r\n- p/** # all\r\n- '!p/b'",
      "p/a/package.json": TESTED,
      "p/b/package.json": TESTED,
    },
    [" node pnpm -r --no-bail run test", "p/b node pnpm test"],
  ],
  [
    { "Cargo.toml": '[workspace]\nexclude = ["b"]', "a/Cargo.toml": "", "b/Cargo.toml": "" },
    [` rust ${CARGO} --workspace`, `b rust ${CARGO}`],
  ],
  [{ "pyproject.toml": '[tool.uv.workspace]\nmembers = ["p/*"]', "p/a/pyproject.toml": "" }, [" python uv run pytest"]],
  [{ "go.mod": "", "a/go.mod": "", "a/testdata/go.mod": "" }, [" go go test ./...", "a go go test ./..."]],
  [{ "pom.xml": "", "a/pom.xml": "" }, [" jvm mvn -B test"]],
  [{ Makefile: "test: all" }, [" undefined make test"]],
  [{ "README.md": "" }, []],
])("finds the projects of %j", (files, expected) =>
  expect(projectsIn(files).map((project) => Object.values(project).map(String).join(" "))).toEqual(expected),
)

it.each([
  ["tool/a.py", ["tool python"]],
  ["tool/data.json", ["tool python"]],
  ["tool/a.js", [" node"]],
  ["README.md", [" go"]],
  ["package.json", [" node"]],
])("takes a change of %s to touch %j", (path, expected) => {
  const projects = projectsIn({ "package.json": "{}", "go.mod": "", "tool/setup.py": "" })
  expect(projectsTouched(projects, [path]).map(({ dir, ecosystem }) => `${dir} ${ecosystem}`)).toEqual(expected)
})

it.each([
  [
    true,
    true,
    "a.test.ts src/a.spec.jsx test/a.js test.js test/utils.test.js a_test.go test_a.py tests/a.rs ATest.java",
  ],
  [false, true, "test/support/a.js test/fixtures/a.test.js __snapshots__/a.snap conftest.py tests/a.py testdata/a"],
  [false, true, "vitest.config.mts jest.e2e.config.js .mocharc.yml pytest.ini a.test.js.snapshot src/test/resources/a"],
  [false, false, "src/latest.js contest.py package.json pyproject.toml vite.config.ts src/Contest.java attest/a.go"],
])("says %s to a test file and %s to the test side for %s", (isFile, isSide, paths) => {
  for (const path of paths.split(" "))
    expect([path, isTestFile(path), isTestSide(path)]).toEqual([path, isFile, isSide])
})

it("keeps installs and Cargo's cache in a clean room, and not Maven's output", () => {
  const kept = keptInCleanRoom(manifestsOf({ "package.json": "", "a/Cargo.toml": "", "b/setup.py": "", "pom.xml": "" }))
  expect(kept).toEqual(expect.arrayContaining(["node_modules", "a/target", "b/.venv"]))
  expect(kept).not.toContain("target")
})
