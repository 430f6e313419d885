import { expect, it } from "vitest"
import { Tree } from "../../src/domain/tree.ts"
import { testCommandIn } from "../../src/ecosystems/test-command.ts"
import { hunksOf } from "../../src/verdict/change/hunks.ts"
import { isTestHunk } from "../../src/verdict/change/test-side.ts"

const TESTED = '{"scripts":{"test":"vitest run"}}'
const PYTEST = "python3 -m pytest"

it.each([
  [{ "package.json": TESTED }, "", undefined, "npm test"],
  [{ "package.json": TESTED, "pnpm-lock.yaml": "", "src/a": "" }, "src", undefined, "pnpm test"],
  [{ "package.json": TESTED, "packages/a/package.json": "{}" }, "packages/a", undefined, "cd ../.. && npm test"],
  [{ "package.json": "{}", "packages/a/package.json": TESTED }, "packages/a", undefined, "npm test"],
  [{ "src/a": "" }, "src", "make test", "cd .. && make test"],
  [{ "src/a": "" }, "src", "a; b", "cd ..; a; b"],
  [{ "test_a.py": "" }, "", undefined, PYTEST],
  [{ "pyproject.toml": "", "my tests/test_a.py": "" }, "my tests", undefined, `cd .. && ${PYTEST} './my tests'`],
  [{ "pyproject.toml": "", "src/a.py": "" }, "src", undefined, `cd .. && ${PYTEST}`],
  [{ "go.mod": "", "a/a_test.go": "" }, "a", undefined, "go test ./..."],
  [{ "go.mod": "", "a/a.go": "" }, "a", undefined, "cd .. && go test ./..."],
  [{ "Cargo.toml": "[package]", "src/lib.rs": "" }, "src", undefined, "cargo test --no-fail-fast"],
  [{ "Cargo.toml": "[package]\r\n[workspace]\r\n" }, "", undefined, "cargo test --no-fail-fast --workspace"],
  [{ "README.md": "" }, "", undefined, undefined],
])("tests %j from %j", (files, folder, declared, cmd) => {
  const tree = Tree.of(new Map(Object.keys(files).map((path) => [path, { mode: 0o644, hash: "", size: 0 }])))
  const manifests = { paths: new Set(Object.keys(files)), read: (path) => files[path] }
  expect(testCommandIn(folder, manifests, tree, declared)).toBe(cmd)
})

it("tells a Rust file's tests from its code", () => {
  const text = (n) =>
    Buffer.from(`fn a() { ${n} }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() { ${n} }\n}\nfn b() { ${n} }\n`)
  const hunks = hunksOf({ path: "src/lib.rs", kind: "edited", before: text(1), after: text(2) })
  expect(hunks.map(isTestHunk)).toEqual([false, true, false])
})
