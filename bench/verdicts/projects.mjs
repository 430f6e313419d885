// Real projects with their own suites, as their registries ship them. Each gets one old failure and two flaky tests,
// which PLANTED=off turns off. The quicker a suite is, the more changes it gets.
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { run, script } from "../process.mjs"

const FLAKY_ODDS = [0.1, 0.3]

const fromDebian = (name, inside, folder) =>
  run(
    script(
      'mkdir -p "$3.deb" && cd "$3.deb" && apt-get download "$1" && dpkg-deb -x ./*.deb . && cp -a "$2" "$3"',
      name,
      inside,
      folder,
    ),
  )

export const PROJECTS = [
  {
    name: "minimist (JavaScript, tape)",
    changes: 45,
    cmd: "node_modules/.bin/tape 'test/*.js'",
    comment: "//",
    isSource: (path) => path === "index.js",
    fetch: async (folder) => {
      mkdirSync(folder)
      await run(script("npm pack --silent minimist@1.2.8 | xargs tar --strip-components 1 -xzf && rm ./*.tgz"), {
        cwd: folder,
      })
      // Its other tools lint and publish.
      const { name, version, main, devDependencies } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"))
      writeFileSync(
        `${folder}/package.json`,
        JSON.stringify({ name, version, main, devDependencies: { tape: devDependencies.tape } }),
      )
      await run(["npm", "install", "--no-audit", "--no-fund"], { cwd: folder })
    },
    planted: {
      ".gitignore": "node_modules\n",
      "test/0planted.js": `const test = require("tape"), isOff = process.env.PLANTED === "off"
test("planted", (t) => {
  t.ok(isOff, "old failure")
${FLAKY_ODDS.map((odds, nth) => `  t.ok(isOff || Math.random() >= ${odds}, "flaky ${"ab"[nth]}")\n`).join("")}  t.end()
})
`,
    },
  },
  {
    name: "toolz (Python, pytest)",
    changes: 12,
    // The file that is left out inspects all of Python's library, which takes longer than the rest together.
    cmd: "/usr/bin/python3 -m pytest -q -p no:cacheprovider --ignore=toolz/tests/test_inspect_args.py",
    comment: "#",
    isSource: (path) => /^toolz\/(?:itertoolz|dicttoolz|functoolz|recipes)\.py$/.test(path),
    fetch: (folder) => fromDebian("python3-toolz", "usr/lib/python3/dist-packages", folder),
    planted: {
      ".gitignore": "__pycache__\n",
      "toolz/tests/test_planted.py": `import os, random
is_off = os.environ.get("PLANTED") == "off"
def test_old():
    assert is_off
${FLAKY_ODDS.map((odds, nth) => `def test_flaky_${"ab"[nth]}():\n    assert is_off or random.SystemRandom().random() >= ${odds}\n`).join("")}`,
    },
  },
  {
    name: "textwrap (Python's own, unittest)",
    changes: 130,
    patienceSec: 3,
    cmd: "/usr/bin/python3 -S -m unittest",
    comment: "#",
    isSource: (path) => path === "textwrap.py",
    fetch: async (folder) => {
      mkdirSync(folder)
      await fromDebian("libpython3.11-testsuite", "usr/lib/python3.11/test/test_textwrap.py", folder)
      copyFileSync("/usr/lib/python3.11/textwrap.py", `${folder}/textwrap.py`)
    },
    planted: {
      ".gitignore": "__pycache__\n",
      "test_planted.py": `import os, random, unittest
is_off = os.environ.get("PLANTED") == "off"
class Planted(unittest.TestCase):
    def test_old(self): self.assertTrue(is_off)
${FLAKY_ODDS.map((odds, nth) => `    def test_flaky_${"ab"[nth]}(self): self.assertTrue(is_off or random.random() >= ${odds})\n`).join("")}`,
    },
  },
  {
    name: "go-humanize (Go, go test)",
    changes: 13,
    cmd: "go test -vet=off ./...",
    comment: "//",
    isSource: (path) => /(?<!_test)\.go$/.test(path),
    fetch: (folder) =>
      fromDebian("golang-github-dustin-go-humanize-dev", "usr/share/gocode/src/github.com/dustin/go-humanize", folder),
    planted: {
      "go.mod": "module github.com/dustin/go-humanize\n\ngo 1.16\n",
      "planted_test.go": `package humanize
import ("math/rand"; "os"; "testing"; "time")
func failWith(t *testing.T, odds float64) {
  if os.Getenv("PLANTED") != "off" && rand.New(rand.NewSource(time.Now().UnixNano())).Float64() < odds { t.Error("planted") }
}
func TestOld(t *testing.T) { failWith(t, 1) }
${FLAKY_ODDS.map((odds, nth) => `func TestFlaky${"AB"[nth]}(t *testing.T) { failWith(t, ${odds}) }\n`).join("")}`,
    },
  },
]
