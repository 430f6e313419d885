// Results by test from the JUnit XML that real programs write.
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { describe, expect, it } from "vitest"
import { exec } from "../../src/front/operations/exec.ts"
import { boxFor, boxsync } from "../support/cli.ts"
import { repo, write } from "../support/disk.ts"
import { lacks, lacksProgram } from "../support/needs.ts"
import { boxWithBaseline, client, codesOf, said } from "./support.ts"

const { succeed } = client()
const node_modules = { link: resolve("node_modules") }

const compared = (cmd, mine, baseline, more = {}) =>
  succeed(exec({ id: boxWithBaseline(mine, baseline).id, cwd: "app", cmd, baseline: true, ...more }))

const gist = (result) => [result.verdict, ...codesOf(result)].join(" ")

/** A test passes on 1. */
const BASELINE = { fine: 1, broken: 1, old: 2, fixed: 2 }
const each = (values, line) =>
  Object.entries(values)
    .map(([name, value]) => line(name, value))
    .join("\n")

/** Where a probe reports, the report is not read. */
const UNPROBED = "BOXSYNC_INSIDE_TEST=1"

const JARS = [
  ...["api", "engine"].map((name) => `junit-jupiter-${name}`),
  ...["commons", "console", "engine", "launcher", "reporting"].map((name) => `junit-platform-${name}`),
  ...["opentest4j", "opentest4j-reporting-events", "opentest4j-reporting-schema", "picocli", "apiguardian-api"],
].map((name) => `/usr/share/java/${name}.jar`)
const QUICK = "-XX:TieredStopAtLevel=1"

const PROGRAMS = [
  {
    name: "JUnit's console launcher",
    isMissing: lacksProgram("javac") || lacks("junit5", JARS.every(existsSync)),
    cmd: `export CLASSPATH=out:${JARS.join(":")}; javac -J${QUICK} -d out SumTest.java && java ${QUICK} org.junit.platform.console.ConsoleLauncher -c SumTest --reports-dir reports`,
    project: (values) => ({
      "SumTest.java": `import org.junit.jupiter.api.*;\nclass SumTest {\n${each(values, (name, value) => `@Test void ${name}() { Assertions.assertSame(${value === 1 ? "this" : "new Object()"}, this); }`)}\n}`,
    }),
    label: (name) => `SumTest > ${name}()`,
  },
  {
    name: "CTest",
    isMissing: lacksProgram("ctest"),
    cmd: "ctest -Q --output-junit results.xml",
    project: (values) => ({
      "CTestTestfile.cmake": each(values, (name, value) => `add_test(${name} test ${value} = 1)`),
    }),
    label: (name) => name,
  },
  {
    name: "PHPUnit",
    isMissing: lacksProgram("phpunit"),
    cmd: "phpunit --log-junit build/junit.xml SumTest.php",
    project: (values) => ({
      "SumTest.php": `<?php class SumTest extends PHPUnit\\Framework\\TestCase {\n${each(values, (name, value) => `function test_${name}() { $this->assertSame(1, ${value}); }`)}\n}`,
    }),
    label: (name) => `SumTest > test_${name}`,
  },
  {
    name: "RSpec",
    isMissing: lacksProgram("rspec"),
    cmd: "rspec --format RspecJunitFormatter --out rspec.xml",
    project: (values) => ({
      "spec/sum_spec.rb": `describe "sums" do\n${each(values, (name, value) => `it("${name} <&>") { expect(${value}).to eq 1 }`)}\nend`,
    }),
    label: (name) => `spec.sum_spec > sums ${name} <&>`,
  },
  {
    name: "Vitest",
    cmd: `${UNPROBED} node_modules/.bin/vitest run --no-cache --globals --reporter=junit --outputFile=out/a.xml`,
    project: (values) => ({
      node_modules,
      "package.json": "{}",
      "a.test.js": each(values, (name, value) => `test("${name}", () => expect(${value}).toBe(1))`),
    }),
    label: (name) => `a.test.js > ${name}`,
  },
  {
    name: "node --test",
    cmd: `${UNPROBED} node --test --test-reporter=junit --test-reporter-destination=a.xml`,
    project: (values) => ({
      "a.test.js": `const { describe, it } = require("node:test")\ndescribe("sums", () => {\n${each(values, (name, value) => `it("${name}", () => require("node:assert").equal(${value}, 1))`)}\n})`,
    }),
    label: (name) => `sums > ${name}`,
  },
  {
    name: "Mocha",
    cmd: `${UNPROBED} node_modules/.bin/mocha -R xunit -O output=a.xml a.js`,
    project: (values) => ({
      node_modules,
      "a.js": `describe("sums", () => {\n${each(values, (name, value) => `it("${name}", () => require("node:assert").equal(${value}, 1))`)}\n})`,
    }),
    label: (name) => `sums > ${name}`,
  },
  {
    name: "pytest, behind a script",
    isMissing: lacks("pytest", existsSync("/usr/lib/python3/dist-packages/pytest")),
    cmd: `${UNPROBED} /usr/bin/python3 run.py >/dev/null`,
    project: (values) => ({
      "run.py": 'import pytest\nraise SystemExit(pytest.main(["--junitxml=a.xml"]))',
      "test_a.py": each(values, (name, value) => `def test_${name}(): assert ${value} == 1`),
    }),
    label: (name) => `test_a > test_${name}`,
  },
]

describe.concurrent("the report of", () => {
  for (const { name, isMissing, cmd, project, label } of PROGRAMS)
    it.skipIf(isMissing)(`${name} puts each failure in its list`, async ({ expect }) => {
      const moved = Object.fromEntries(Object.entries({ ...BASELINE, broken: 2, fixed: 1 }).reverse())
      const result = await compared(cmd, project(moved), project(BASELINE))
      expect(result, result.stderr).toMatchObject({
        verdict: "broken",
        comparedBy: "JUnit",
        onlyMine: [label("broken")],
        alreadyFailing: [label("old")],
        fixedByMine: [label("fixed")],
      })
      expect(result.doubts).toBeUndefined()
    })
})

const report = (...cases) =>
  `<testsuite>${cases.map((one) => `<testcase classname="C" name="${one.slice(1)}">${one[0] === "-" ? '<failure message="no"/>' : ""}</testcase>`).join("")}</testsuite>`
const [GREEN, OLD, NEW] = [report("+a", "+b", "+c"), report("+a", "-b", "+c"), report("+a", "-b", "-c")]

/** A program that writes these files as it runs, and exits with this code. */
const writer = (files, code = 1, name = "run") => ({
  [name]: {
    mode: 0o755,
    text: `#!/usr/bin/env node
const fs = require("node:fs")
for (const [path, text] of Object.entries(JSON.parse(Buffer.from("${Buffer.from(JSON.stringify(files)).toString("hex")}", "hex")))) {
  fs.mkdirSync(require("node:path").dirname(path), { recursive: true })
  fs.writeFileSync(path, text)
}
process.exit(${code})`,
  },
})

describe.concurrent("a report", () => {
  const old = writer({ "out/junit.xml": OLD })

  // biome-ignore format: a table
  it.each([
    ["with only old failures acquits", old, "no-new-failures"],
    ["with a BOM, CRLF and a comment reads the same", writer({ "x.xml": `\uFEFF<?xml version="1.0"?>\r\n<!-- <a> -->\r\n${OLD}\r\n` }), "no-new-failures"],
    ["with a new failure counts though the command succeeds", writer({ "x.xml": NEW }, 0), "broken"],
    ["that stops halfway is not believed", writer({ "x.xml": NEW.slice(0, NEW.lastIndexOf("<testcase")) }), "inconclusive"],
    ["that is empty beside a whole one is a doubt", writer({ "out/junit.xml": OLD, "TEST-b.xml": "" }), "inconclusive"],
    ["that is past the limit is a doubt", writer({ "out/junit.xml": OLD, "b.xml": GREEN }, '(fs.truncateSync("b.xml", 65 << 20), 1)'), "inconclusive"],
    ["that lacks tests which the files still have is a doubt", writer({ "x.xml": report("+a", "-b") }), "inconclusive"],
    ["without a test does not pass", writer({ "x.xml": report() }, 0), "inconclusive"],
    ["is not any XML file", writer({ "out/junit.xml": OLD, "result.xml": "<coverage><a>", "pom.xml": "" }), "no-new-failures"],
  ])("%s", async (_, mine, verdict) => {
    const result = await compared("./run", mine, old)
    expect(result.verdict, said(result)).toBe(verdict)
  })

  it.each(["true", "cp -p old.xml new.xml", "mv old.xml new.xml"])("is not believed if it is old: %s", async (step) => {
    const crashing = { ...writer({}), "old.xml": OLD }
    const result = await compared(`sleep 0.05; ${step}; ./run`, crashing, { ...old, "old.xml": "<a/>" })
    expect([result.verdict === "no-new-failures", result.alreadyFailing]).toEqual([false, []])
  })

  it("of an earlier run is not taken for the next one's", async () => {
    const { id, root } = boxWithBaseline(old, old)
    const judged = () => succeed(exec({ id, cwd: "app", cmd: "./run", baseline: true }))
    expect((await judged()).verdict).toBe("no-new-failures")
    write(`${root}/app`, writer({}))
    expect(await judged()).toMatchObject({ alreadyFailing: [], notRun: ["C > b"] })
  })

  it.each(["out/*.txt", "**/out/*.txt", "*.txt", "./out/", "x/../out"])("can be named, as %s", async (glob) => {
    const mine = writer({ "out/a.txt": OLD, "fixture.xml": NEW })
    const named = { report: glob }
    expect(gist(await compared("./run", mine, writer({ "out/a.txt": OLD }), named))).toBe("no-new-failures")
  })

  it("that is named and not written rules out a pass, also on the command line", async () => {
    const local = write(repo(writer({ "a.xml": GREEN }, 0)), { new: "" })
    const judged = (glob) => boxsync(["run", "--baseline", "HEAD", "--report", glob, "--", "./run"], boxFor(local))
    expect((await judged("a.xml")).stderr).toMatch(/Verdict: passed\n$/)
    expect((await judged("b.xml")).stderr).toMatch(/no JUnit report that matches b\.xml.*Verdict: inconclusive\n$/s)
  })

  it.skipIf(lacksProgram("ctest"))("that repeats the output lists no failure twice", async () => {
    const { project } = PROGRAMS[1]
    const [mine, before] = [project({ ...BASELINE, broken: 2 }), project(BASELINE)]
    const result = await compared("ctest --output-junit a.xml", mine, before, { report: "a.xml" })
    expect(result).toMatchObject({ comparedBy: "CTest", onlyMine: ["broken"], alreadyFailing: ["old", "fixed"] })
  })

  it.each([
    ["./mvnw test", {}, "no-new-failures"],
    ["./mvnw test", { "pom.xml": "<module>a</module>" }, "inconclusive stopped-early"],
    ["./mvnw verify", {}, "inconclusive stopped-early"],
    ["./mvnw verify -Dmaven.test.failure.ignore", { "pom.xml": "<module>a</module>" }, "no-new-failures"],
    ["./mvnw test && ./gradlew test", {}, "inconclusive stopped-early"],
    ["./gradlew test", { "settings.gradle": "include 'a'" }, "inconclusive stopped-early"],
    ["./gradlew test --continue", { "settings.gradle": "include 'a'" }, "no-new-failures"],
  ])("of %s with %j is %s, since a build can stop at a failure", async (cmd, files, expected) => {
    const project = { ...files, ...writer({ "a.xml": OLD }, 1, cmd.slice(2, cmd.indexOf(" "))) }
    expect(gist(await compared(cmd, project, project))).toBe(expected)
  })
})
