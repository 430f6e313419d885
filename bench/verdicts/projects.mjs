// Real projects with their own suites, as their registries ship them, less the tools that lint and publish. Each gets one
// old failure and two flaky tests, which PLANTED=off turns off. The quicker a suite is, the more changes it gets.
import { copyFileSync, mkdirSync } from "node:fs"
import { run, script } from "../process.mjs"
import { fromNpm, install } from "./npm.mjs"

const ODDS = { old: 1, flakyA: 0.1, flakyB: 0.3 }

const plant = (head, test) => [head, ...Object.entries(ODDS).map(([name, odds]) => test(name, odds)), ""].join("\n")

const holds = (odds) => `process.env.PLANTED === "off" || Math.random() >= ${odds}`
const holdsInPython = (odds) => `os.environ.get("PLANTED") == "off" or random.SystemRandom().random() >= ${odds}`

const FOR_NODE = plant(
  'const { test } = require("node:test")',
  (name, odds) => `test("${name}", (t) => t.assert.ok(${holds(odds)}))`,
)

const JAVASCRIPT = {
  comment: "//",
  ignored: "node_modules",
  skipped: (text) => text.replace(/^(\s*(?:test|it))\(/gm, "$1.skip("),
}

const PYTHON = {
  comment: "#",
  ignored: "__pycache__",
  skipped: (text) => text.replace(/^( *)def test/gm, '$1@__import__("unittest").skip("later")\n$&'),
}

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
    ...JAVASCRIPT,
    name: "css-to-react-native (Jest)",
    changes: 12,
    cmd: "npm test",
    isSource: (path) => /^src\/(?!__tests__)/.test(path),
    fetch: async (folder) => {
      await fromNpm("css-to-react-native@3.2.0", folder, {
        scripts: { test: "jest" },
        babel: { presets: [["@babel/preset-env", { targets: { node: "current" } }]] },
        devDependencies: { jest: "^30", "@babel/preset-env": "^7" },
      })
      await install(folder)
    },
    planted: {
      "src/__tests__/planted.js": plant("", (name, odds) => `it("${name}", () => expect(${holds(odds)}).toBe(true))`),
    },
  },
  {
    ...JAVASCRIPT,
    name: "json-schema-ref-resolver and fast-content-type-parse (an npm workspace, node --test)",
    changes: 14,
    cmd: "npm test --workspaces",
    isSource: (path) => /^\w+\/index\.js$/.test(path),
    fetch: async (folder) => {
      const scripts = { test: "node --test" }
      await fromNpm("json-schema-ref-resolver@4.0.0", `${folder}/resolver`, { scripts })
      await fromNpm("fast-content-type-parse@4.0.1", `${folder}/parser`, { scripts })
      await run(script(`echo '{"name": "both", "workspaces": ["resolver", "parser"]}' > package.json`), { cwd: folder })
      await install(folder)
    },
    planted: { "resolver/test/planted.test.js": FOR_NODE },
  },
  {
    ...JAVASCRIPT,
    name: "process-warning (a chained script, node --test and Jest)",
    changes: 14,
    cmd: "npm test",
    isSource: (path) => path === "index.js",
    fetch: async (folder) => {
      await fromNpm("process-warning@5.0.0", folder, {
        scripts: { test: "node --test && npm run test:jest", "test:jest": "jest jest.test.js" },
        devDependencies: { jest: "^29" },
      })
      await install(folder)
    },
    planted: { "test/planted.test.js": FOR_NODE },
  },
  {
    ...JAVASCRIPT,
    name: "minimist (tape)",
    changes: 24,
    cmd: "node_modules/.bin/tape 'test/*.js'",
    isSource: (path) => path === "index.js",
    fetch: async (folder) => {
      await fromNpm("minimist@1.2.8", folder, { devDependencies: { tape: "^5" } })
      await install(folder)
    },
    planted: {
      "test/0planted.js": plant(
        'const test = require("tape")',
        (name, odds) => `test("${name}", (t) => { t.ok(${holds(odds)}, "${name}"); t.end() })`,
      ),
    },
  },
  {
    ...PYTHON,
    name: "toolz (pytest)",
    changes: 14,
    // The file that is left out inspects all of Python's library, which takes longer than the rest together.
    cmd: "/usr/bin/python3 -m pytest -q -p no:cacheprovider --ignore=toolz/tests/test_inspect_args.py",
    isSource: (path) => /^toolz\/(?:itertoolz|dicttoolz|functoolz|recipes)\.py$/.test(path),
    fetch: (folder) => fromDebian("python3-toolz", "usr/lib/python3/dist-packages", folder),
    planted: {
      "toolz/tests/test_planted.py": plant(
        "import os, random",
        (name, odds) => `def test_${name}(): assert ${holdsInPython(odds)}`,
      ),
    },
  },
  {
    ...PYTHON,
    name: "textwrap (Python's own, unittest)",
    changes: 28,
    patienceSec: 5,
    cmd: "/usr/bin/python3 -m unittest",
    isSource: (path) => path === "textwrap.py",
    fetch: async (folder) => {
      mkdirSync(folder)
      await fromDebian("libpython3.11-testsuite", "usr/lib/python3.11/test/test_textwrap.py", folder)
      copyFileSync("/usr/lib/python3.11/textwrap.py", `${folder}/textwrap.py`)
    },
    planted: {
      "test_planted.py": plant(
        "import os, random, unittest\nclass Planted(unittest.TestCase):",
        (name, odds) => `    def test_${name}(self): self.assertTrue(${holdsInPython(odds)})`,
      ),
    },
  },
  {
    name: "go-humanize (go test)",
    changes: 14,
    cmd: "go test -vet=off ./...",
    comment: "//",
    ignored: "",
    skipped: (text) => text.replace(/^func Test\w+\(t \*testing\.T\) \{/gm, "$& t.Skip()"),
    isSource: (path) => /(?<!_test)\.go$/.test(path),
    fetch: (folder) =>
      fromDebian("golang-github-dustin-go-humanize-dev", "usr/share/gocode/src/github.com/dustin/go-humanize", folder),
    planted: {
      "go.mod": "module github.com/dustin/go-humanize\n\ngo 1.16\n",
      "planted_test.go": plant(
        `package humanize
import ("math/rand"; "os"; "testing"; "time")
func failWith(t *testing.T, odds float64) {
  if os.Getenv("PLANTED") != "off" && rand.New(rand.NewSource(time.Now().UnixNano())).Float64() < odds { t.Error("planted") }
}`,
        (name, odds) => `func Test_${name}(t *testing.T) { failWith(t, ${odds}) }`,
      ),
    },
  },
]
