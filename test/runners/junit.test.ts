import { describe, expect, it } from "vitest"
import { ReportParser } from "../../src/runners/junit/cases.ts"
import { scratch, write } from "../support/disk.ts"

describe("the XML of a JUnit report", () => {
  const parsed = (xml, chunkBytes = 65_536) => {
    const [parser, bytes] = [new ReportParser("a.xml", String, 100), Buffer.from(xml)]
    for (let at = 0; at < bytes.length; at += chunkBytes) parser.write(bytes.subarray(at, at + chunkBytes))
    return parser.end()
  }
  const inCase = (inner, attributes = "") =>
    `<testsuite><testcase name="é" ${attributes}>${inner}</testcase></testsuite>`

  it.each([
    ["<flakyFailure/>", "", "passed"],
    ["<failure/><rerunFailure/>", "", "failed"],
    ["<skipped/><error/>", "", "failed"],
    ['<skipped type="todo"/><failure type="testCodeFailure"/>', "", "skipped"],
    ["<system-out><![CDATA[<failure/>]]></system-out>", "", "passed"],
    ["", 'status="notrun"', "skipped"],
    ['<skipped message="Unable to find executable"/>', 'status="notrun"', "failed"],
    [`<failure message="${"x".repeat(100_000)}">&#27;[1m\x1b[0m</failure>`, "", "failed"],
  ])("of case %# is read", (inner, attributes, outcome) => {
    for (const size of [1, 65_536])
      expect(parsed(inCase(inner, attributes), size).cases).toMatchObject([{ name: "é", outcome }])
  })

  it("gives a failure's message once, and its place in the test's own class", () => {
    const stack = "a.Error: 1 != 2\n\tat a.Assert.fail(Assert.java:9)\n\tat b.SumTest.adds(SumTest.java:12)"
    const [{ explanation }] = parsed(
      inCase(`<failure message="1 != 2">${stack}</failure>`, 'classname="b.SumTest"'),
    ).cases
    expect(explanation.fault).toEqual({ message: "1 != 2", file: "SumTest.java", line: 12 })
  })

  it("has a failure outside its tests counted", () => {
    expect(parsed('<testsuite name="S"><error>no</error></testsuite>').cases).toMatchObject([
      { scope: "S", isWhole: true },
    ])
    expect(parsed('<testsuite errors="1"><testcase name="a"/></testsuite>').fault).toContain("counts an error")
  })

  it("has no entity expanded, and is refused past a limit", () => {
    const secret = `${write(scratch(), { secret: "hidden" })}/secret`
    for (const entity of ['"text"', `SYSTEM "file://${secret}"`])
      expect(parsed(`<!DOCTYPE t [<!ENTITY e ${entity}>]>${inCase("<failure>&e;</failure>")}`)).toMatchObject({
        cases: [],
        fault: expect.stringContaining("entity"),
      })
    expect(parsed("<testsuite>".repeat(100)).fault).toContain("too deeply")
    expect(parsed(`<testsuite>${'<testcase name="a"/>'.repeat(101)}</testsuite>`).fault).toContain("more tests")
  })
})
