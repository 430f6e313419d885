import { spawnSync } from "node:child_process"
import { dirname } from "node:path"
import { describe, expect, it } from "vitest"
import { scratch, write } from "../support/disk.ts"
import { isLeftToSoak, lacks } from "../support/needs.ts"
import { lacksNewest, newest } from "../support/newest.ts"
import { type Fixture, keepsTheContract } from "./contract.ts"
import { observe, runBare } from "./observe.ts"

const NEWEST = { PATH: `${dirname(newest.python ?? "")}:${process.env.PATH}` }
const DEBIAN = { PATH: `/usr/bin:${process.env.PATH}` }
const lacksDebian = () => lacks("Debian's pytest", spawnSync("/usr/bin/python3", ["-c", "import pytest"]).status === 0)

const CASE = "import os, subprocess, sys, time, unittest\nclass Sums(unittest.TestCase):\n"
const NESTS = `subprocess.run([sys.executable, "-m", "unittest", "inner"], check=True, capture_output=True)`
const INNER = {
  "inner.py": `${CASE}    def test_inner(self): assert "python/path" not in os.environ.get("PYTHONPATH", "")`,
}

const PYTEST_WHOLE: Fixture["whole"] = {
  files: {
    ...INNER,
    "tests/test_a.py": `import pytest, subprocess, sys
def check(value):
    assert value == 3
def test_fails():
    check(
        1 + 1)
@pytest.mark.parametrize("text", ["it's [a]::b - c", "live"])
def test_odd(text): pass
@pytest.mark.skip
def test_skips(): pass
@pytest.mark.xfail
def test_marked(): assert 0
@pytest.fixture
def leak():
    yield
    raise ValueError("leaked")
def test_twice(leak): assert "first" == ""
def test_nests(): ${NESTS}`,
    "tests/test_b.py": "def test_other(): pass",
  },
  line: "PYTHONPATH=src python3 -m pytest -q --tb=native --junitxml=out.xml",
  outcomes: {
    "tests/test_a.py::test_fails": "failed",
    "tests/test_a.py::test_odd[it's [a]::b - c]": "passed",
    "tests/test_a.py::test_odd[live]": "passed",
    "tests/test_a.py::test_skips": "skipped",
    "tests/test_a.py::test_marked": "skipped as marked",
    "tests/test_a.py::test_twice": "failed",
    "tests/test_a.py::test_nests": "passed",
    "tests/test_b.py::test_other": "passed",
  },
  faults: {
    "tests/test_a.py::test_fails": { message: /assert 2 == 3/, line: 3, statement: "check( 1 + 1)\nassert value == 3" },
    "tests/test_a.py::test_twice": { message: /'first'[\s\S]*leaked/ },
  },
}

const pytest = (env: Fixture["env"], flags: string, troubles: Fixture["troubles"]): Fixture => ({
  runner: "pytest",
  ...(env && { env }),
  // Workers end their tests in any order.
  steady: (output) => (flags === "" ? output : output.replace(/^.*(?:\[ ?\d+%\]|gw\d|\.py", line).*\n/gm, "")),
  whole: { ...PYTEST_WHOLE, line: `${PYTEST_WHOLE.line} ${flags}` },
  narrowed: {
    line: `echo 'raise OSError' >tests/test_c.py; python3 -m pytest -k 'not live' ${flags}`,
    only: ["test_odd[it's [a]::b - c]", "test_odd[live]"].map((name) => ({ scope: "tests/test_a.py", name })),
    ran: ["tests/test_a.py::test_odd[it's [a]::b - c]"],
  },
  troubles,
  hang: {
    files: { "test_a.py": "import time\ndef test_first(): pass\ndef test_hangs(): time.sleep(600)" },
    line: `python3 -m pytest ${flags}`,
    running: "test_a.py::test_hangs",
  },
})

const PYTEST_TROUBLES: Fixture["troubles"] = {
  "a file that does not load": {
    files: { "test_a.py": "def test_a(): pass", "test_b.py": "def (:" },
    line: "python3 -m pytest --tb=line",
    errors: [{ scope: "test_b.py", says: /^SyntaxError/, stopsTests: true }],
    gap: /--continue-on-collection-errors/,
    unaccounted: ["test_a.py::test_a"],
  },
  "a conftest.py that does not load": {
    files: { "conftest.py": "import nothing" },
    line: "python3 -m pytest",
    errors: [{ scope: "conftest.py", says: "nothing", stopsTests: true }],
  },
  "a bail": {
    files: { "test_a.py": "def test_red(): assert 0\ndef test_next(): pass" },
    line: "python3 -m pytest -x",
    gap: /-x/,
    unaccounted: ["test_a.py::test_next"],
  },
  "a test that exits": {
    files: { "test_a.py": "import os\ndef test_exits(): os._exit(0)" },
    line: "python3 -m pytest",
    unaccounted: ["test_a.py::test_exits"],
  },
  "a plugin that fails a red run": {
    files: {
      "test_a.py": "def test_red(): assert 0",
      "conftest.py": "def pytest_sessionfinish(session): session.testsfailed += 1",
    },
    line: "python3 -m pytest",
    errors: [{ scope: "", says: "A plugin", stopsTests: false }],
    isWhole: true,
  },
}

const unittest = (env: NonNullable<Fixture["env"]>): Fixture => ({
  runner: "unittest",
  env,
  whole: {
    files: {
      ...INNER,
      "test_a.py": `${CASE}    def test_fails(self):
        self.assertEqual(1 + 1, 3)
    def test_each(self):
        for i in (1, 2):
            with self.subTest(i=i): self.assertEqual(i, 1)
    def test_live(self): pass
    @unittest.expectedFailure
    def test_marked(self): assert 0
    def test_nests(self): ${NESTS}
class Later(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise unittest.SkipTest("no database")
    def test_skips(self): pass`,
    },
    line: "python3 -m unittest -v -b",
    outcomes: {
      "test_a.Sums.test_fails": "failed",
      "test_a.Sums.test_each": "passed",
      "test_a.Sums.test_each (i=1)": "passed",
      "test_a.Sums.test_each (i=2)": "failed",
      "test_a.Sums.test_live": "passed",
      "test_a.Sums.test_marked": "skipped as marked",
      "test_a.Sums.test_nests": "passed",
      "test_a.Later.test_skips": "skipped",
    },
    faults: { "test_a.Sums.test_fails": { message: /2 != 3/, line: 4, statement: "self.assertEqual(1 + 1, 3)" } },
  },
  narrowed: {
    line: "echo 'raise OSError' >test_b.py; python3 -m unittest -k each -k fails",
    only: ["Sums.test_each (i=2)", "Sums.test_live"].map((name) => ({ scope: "test_a", name })),
    ran: ["", " (i=1)", " (i=2)"].map((label) => `test_a.Sums.test_each${label}`),
  },
  troubles: {
    "a module that is discovered and does not load": {
      files: { "test_a.py": "import nothing" },
      line: "python3 -m unittest",
      errors: [{ scope: "test_a", says: /^ModuleNotFoundError.*'nothing'$/, stopsTests: true }],
    },
    "a module that is named and does not load": {
      files: { "test_a.py": "def (:" },
      line: "python3 -m unittest test_a",
      errors: [{ scope: "test_a", says: /^SyntaxError/, stopsTests: true }],
    },
    "a class that cannot be set up": {
      files: { "test_a.py": `${CASE}    setUpClass = classmethod(lambda cls: 1 / 0)\n    def test_a(self): pass` },
      line: "python3 -m unittest",
      errors: [{ scope: "test_a", says: "ZeroDivisionError", stopsTests: true }],
      unaccounted: ["test_a.Sums.test_a"],
    },
    "a bail in a script": {
      files: {
        "a.py": `${CASE}    def test_a(self): assert 0\n    def test_b(self): pass\nunittest.main(failfast=True)`,
      },
      line: "python3 a.py",
      gap: /--failfast/,
      unaccounted: ["__main__.Sums.test_b"],
    },
    "a test that exits": {
      files: { "test_a.py": `${CASE}    def test_exits(self): os._exit(0)` },
      line: "python3 -m unittest",
      unaccounted: ["test_a.Sums.test_exits"],
    },
  },
  hang: {
    files: { "test_a.py": `${CASE}    def test_first(self): pass\n    def test_hangs(self): time.sleep(600)` },
    line: "python3 -m unittest",
    running: "test_a.Sums.test_hangs",
  },
})

describe.skipIf(lacksNewest())("the newest", () => {
  describe("pytest", () => keepsTheContract(pytest(NEWEST, "", PYTEST_TROUBLES)))
  describe("pytest with xdist", () => keepsTheContract(pytest(NEWEST, "-n 2", {})))
  describe("unittest", () => keepsTheContract(unittest(NEWEST)))

  it("pytest fails a subtest and not its test, and a test whose worker dies", async () => {
    const tree = write(scratch(), {
      "test_a.py": `import os
def test_each(subtests):
    with subtests.test(i=2): assert 0
def test_dies(): os._exit(1)`,
    })
    expect((await observe({ tree, line: "pytest -n 1", env: NEWEST })).outcomes).toEqual({
      "test_a.py::test_each": "passed",
      "test_a.py::test_each (i=2)": "failed",
      "test_a.py::test_dies": "failed",
    })
  })

  it("Python finds the modules that it would have found, and a sitecustomize of the project's", async () => {
    const tree = write(scratch(), { "src/sitecustomize.py": "print('own')", "bin/a.py": "import sys; print(sys.path)" })
    const line = ["", "PYTHONPATH=src", "PYTHONPATH=$PYTHONPATH:src"].map((set) => `${set} python3 bin/a.py`).join("; ")
    const { output } = await observe({ tree, line, env: NEWEST })
    expect(output).toBe((await runBare({ tree, line, env: NEWEST })).output)
    expect(output).toContain("own")
  })

  it("Python tells of a module of the project that it loads from elsewhere", async () => {
    const files = { "src/sums/__init__.py": "" }
    const tree = write(scratch(), files)
    const doubtsWith = async (path: string) =>
      (await observe({ tree, line: `PYTHONPATH=${path} python3 -c 'import sums'`, env: NEWEST })).doubts
    expect(await doubtsWith(`${write(scratch(), files)}/src`)).toEqual(["foreign-code"])
    expect(await doubtsWith("src")).toEqual([])
  })
})

describe.skipIf(isLeftToSoak || lacksDebian())("Debian's", () => {
  describe("pytest", () => keepsTheContract(pytest(DEBIAN, "", PYTEST_TROUBLES)))
  describe("unittest", () => keepsTheContract(unittest(DEBIAN)))
})
