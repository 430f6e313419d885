// Small test suites made from dice, changes to them, and their files for each runner.
import { spawnSync } from "node:child_process"
import { resolve } from "node:path"
import type { Dice } from "../support/dice.ts"
import { lacks, lacksProgram } from "../support/needs.ts"

/** What the code under test does. It lies in a file of its own, so that a test can break without being edited. */
type Conduct = "pass" | "fail" | "failOtherwise" | "exit0" | "exit1" | "exitLater" | "kill"

export interface ModelTest {
  /** The same through a rename. */
  id: number
  name: string
  folder: string
  file: string
  conduct: Conduct
  isSkipped: boolean
}

export interface Suite {
  tests: ModelTest[]
  /** `folder/file` of each that has a syntax error. */
  unloadable: string[]
}

const NAMES = ["adds", "joins", "parses", "sorts"]
const CRASHES: Conduct[] = ["exit0", "exit1", "kill"]

export const pathOf = ({ folder, file }: ModelTest) => `${folder}/${file}`

export const wouldFail = (suite: Suite, test: ModelTest) =>
  !test.isSkipped && (test.conduct !== "pass" || suite.unloadable.includes(pathOf(test)))

/** A plain suite has nothing that crashes or fails to load, and no test that comes to fail in another way. */
export const suitesFrom = (dice: Dice, folders: string[], isPlain: boolean): [mine: Suite, baseline: Suite] => {
  let ids = 0
  // Names repeat across packages. Within one they do not, as go and Python forbid that.
  const newName = (tests: ModelTest[], folder: string) =>
    dice.pick(NAMES.filter((name) => !tests.some((test) => test.folder === folder && test.name === name))) ??
    `extra${"x".repeat(ids++)}`
  const add = (tests: ModelTest[], folder: string, file: string, conduct: Conduct, name = newName(tests, folder)) =>
    tests.push({ id: ids++, name, folder, file, conduct, isSkipped: conduct !== "pass" && dice.chance(0.1) })

  const baseline: Suite = { tests: [], unloadable: [] }
  for (const folder of folders)
    for (let count = 2 + dice.below(3); count > 0; count--)
      add(baseline.tests, folder, dice.pick(["one", "two"]), dice.chance(0.3) ? "fail" : "pass")
  // node --test leaves no trace of an exit halfway through a file in both trees, so an old crash comes first in its file.
  if (!isPlain && dice.chance(0.25)) baseline.tests[0].conduct = dice.pick(CRASHES)
  if (!isPlain && dice.chance(0.1)) baseline.unloadable.push(pathOf(dice.pick(baseline.tests)))

  const mine = structuredClone(baseline)
  const { tests } = mine
  const mend = () => Object.assign(tests.find(({ conduct }) => conduct !== "pass") ?? {}, { conduct: "pass" })
  const plainChanges = [
    () => {},
    mend,
    mend,
    (test) => Object.assign(test, { conduct: "fail" }),
    (test) => Object.assign(test, { isSkipped: !test.isSkipped }),
    (test) => Object.assign(test, { name: `renamed${"x".repeat(ids++)}` }),
    (test) => tests.length > 1 && tests.splice(tests.indexOf(test), 1),
    (test) => add(tests, test.folder, test.file, dice.pick(["pass", "pass", "fail"]), `added${"x".repeat(ids)}`),
    (test) => {
      const namesake = tests.find((other) => other.name === test.name && other !== test)
      if (namesake) [test.conduct, namesake.conduct] = [namesake.conduct, test.conduct]
    },
  ]
  const roughChanges = [
    (test) => Object.assign(test, { conduct: dice.pick([...CRASHES, "exitLater"]) }),
    (test) => Object.assign(test, { conduct: "failOtherwise" }),
    (test) => mine.unloadable.push(pathOf(test)),
    () => mine.unloadable.pop(),
  ]
  for (let count = 1 + dice.below(3); count > 0; count--)
    dice.pick(!isPlain && dice.chance(0.5) ? roughChanges : plainChanges)(dice.pick(tests))

  for (const folder of folders)
    for (const { tests } of [mine, baseline])
      tests.push({ id: -1, name: "steady", folder, file: "zero", conduct: "pass", isSkipped: false })
  return [mine, baseline]
}

const conducts = (suite: Suite) =>
  JSON.stringify(Object.fromEntries(suite.tests.map(({ id, conduct }) => [id, conduct])))

const testFiles = (suite: Suite, name: (path: string) => string, text: (tests: ModelTest[]) => string) =>
  Object.fromEntries(
    [...new Set(suite.tests.map(pathOf))].map((path) => [
      name(path),
      text(suite.tests.filter((test) => pathOf(test) === path)) + (suite.unloadable.includes(path) ? "\n)(" : "\n"),
    ]),
  )

/** The ways in which one `npm test` comes to run the tests of several folders. */
const SCRIPTS = {
  workspace: () => ({ test: "npm test --workspaces" }),
  chain: (command, folders) => ({ test: folders.map((name) => `cd ${name} && ${command} && cd ..`).join(" && ") }),
  hooks: (command, [first, second]) => ({
    test: `cd ${first} && ${command}`,
    posttest: second && `npm test -w ${second}`,
  }),
}

const javascript = (command: string, head: string) => ({
  cmd: "npm test",
  files: (suite: Suite, folders: string[], shape: string) => ({
    node_modules: { link: resolve("node_modules") },
    "package.json": JSON.stringify({ workspaces: folders, scripts: SCRIPTS[shape](command, folders) }),
    ...Object.fromEntries(
      folders.map((name) => [
        `${name}/package.json`,
        JSON.stringify({ name, version: "1.0.0", scripts: { test: command } }),
      ]),
    ),
    "code.cjs": `module.exports = async (id) => {
  const conduct = ${conducts(suite)}[id]
  if (conduct === "exitLater") await new Promise((done) => setTimeout(done, 100))
  if (conduct.startsWith("exit")) process.exit(Number(conduct === "exit1"))
  if (conduct === "kill") process.kill(process.pid, "SIGKILL")
  if (conduct !== "pass") throw new Error(conduct)
}`,
    ...testFiles(
      suite,
      (path) => `${path}.test.js`,
      (tests) =>
        [
          head,
          'const act = require("../code.cjs")',
          ...tests.map(({ id, name, isSkipped }) => `test${isSkipped ? ".skip" : ""}("${name}", () => act(${id}))`),
        ].join("\n"),
    ),
  }),
})

const python = ["/usr/bin/python3", "python3"].find((name) => spawnSync(name, ["-c", "import pytest"]).status === 0)
const NODE_HEAD = 'const { test } = require("node:test")'

const pythonCode = (suite: Suite) => ({
  "conducts.py": `import os
def act(id):
    conduct = ${conducts(suite)}[str(id)]
    if conduct.startswith("exit"): os._exit(conduct == "exit1")
    if conduct == "kill": os.kill(os.getpid(), 9)
    if conduct != "pass": raise Exception(conduct)`,
})

export const MODEL_RUNNERS = {
  tap: javascript("node --test --test-reporter=tap", NODE_HEAD),
  spec: javascript("node --test --test-reporter=spec", NODE_HEAD),
  vitest: javascript("vitest run --globals --no-cache --no-file-parallelism", ""),
  jest: javascript("jest -i --transform={} --cacheDirectory=.cache", ""),
  mocha: javascript("mocha --ui tdd '*.test.js'", ""),
  unittest: {
    cmd: "python3 -B -m unittest discover -p '*_test.py'",
    files: (suite: Suite, folders: string[]) => ({
      ...pythonCode(suite),
      ...Object.fromEntries(folders.map((folder) => [`${folder}/__init__.py`, ""])),
      ...testFiles(
        suite,
        (path) => `${path}_test.py`,
        (tests) =>
          [
            "import unittest\nfrom conducts import act\nclass T(unittest.TestCase):",
            ...tests.map(
              ({ id, name, isSkipped }) =>
                `${isSkipped ? '  @unittest.skip("")\n' : ""}  def test_${name}(self): act(${id})`,
            ),
          ].join("\n"),
      ),
    }),
  },
  pytest: {
    isMissing: lacks("pytest", python !== undefined),
    cmd: `${python} -m pytest -p no:cacheprovider --import-mode=importlib`,
    files: (suite: Suite) => ({
      ...pythonCode(suite),
      ...testFiles(
        suite,
        (path) => `${path}_test.py`,
        (tests) =>
          [
            "import pytest",
            "from conducts import act",
            ...tests.map(
              ({ id, name, isSkipped }) => `${isSkipped ? "@pytest.mark.skip\n" : ""}def test_${name}(): act(${id})`,
            ),
          ].join("\n"),
      ),
    }),
  },
  go: {
    isMissing: lacksProgram("go"),
    cmd: "go test ./...",
    files: (suite: Suite) => ({
      "go.mod": "module m\ngo 1.18\n",
      "code/code.go": `package code
import ("os"; "syscall"; "testing")
func Act(t *testing.T, id string) {
  switch conduct := (map[string]string${conducts(suite)})[id]; conduct {
  case "pass":
  case "exit0", "exitLater": os.Exit(0)
  case "exit1": os.Exit(1)
  case "kill": syscall.Kill(os.Getpid(), 9)
  default: t.Error(conduct)
  }
}`,
      ...testFiles(
        suite,
        (path) => `${path}_test.go`,
        (tests) =>
          [
            'package p\nimport ("m/code"; "testing")',
            ...tests.map(
              ({ id, name, isSkipped }) =>
                `func Test_${name}(t *testing.T) { ${isSkipped ? "t.Skip(); " : ""}code.Act(t, "${id}") }`,
            ),
          ].join("\n"),
      ),
    }),
  },
}
