// A check's results as JUnit XML, in which only what counts against the change fails.
import { dirname } from "node:path"
import { stripVTControlCharacters } from "node:util"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { type Caller, callerPath, hearing } from "../../domain/caller.ts"
import type { CheckResult } from "../../domain/check.ts"
import { FsError } from "../../domain/errors.ts"
import type { JudgedTest } from "../../domain/events.ts"
import { groupBy, messageOf, printable } from "../../domain/text.ts"
import type { Verdict } from "../../domain/verdict.ts"
import { withFileSystem } from "../../fs/platform.ts"

type Judged = Pick<CheckResult, "ok" | "verdict" | "doubts" | "warning">

/** XML has no way to write these, not even as references. */
const NOT_XML = /[\p{Cs}\ufffe\uffff]/gu

const attribute = (text: string): string =>
  printable(stripVTControlCharacters(text))
    .replace(NOT_XML, "\ufffd")
    .replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`)

const content = (text: string): string => text.replaceAll("\t", "  ").split(/\r?\n/).map(attribute).join("\n")

const caseXml = ({ suite, name, outcome, file, line, message = "" }: JudgedTest): string => {
  const place = (file ? ` file="${attribute(file)}"` : "") + (line ? ` line="${line}"` : "")
  const head = `    <testcase classname="${attribute(suite)}" name="${attribute(name)}"${place}`
  if (outcome === "passed") return `${head}/>`
  const tag = outcome === "failed" ? "failure" : "skipped"
  return `${head}><${tag} message="${attribute(message.split("\n", 1).join(""))}">${content(message)}</${tag}></testcase>`
}

const counts = (tests: ReadonlyArray<JudgedTest>): string => {
  const count = (wanted: JudgedTest["outcome"]): number => tests.filter(({ outcome }) => outcome === wanted).length
  return `tests="${tests.length}" failures="${count("failed")}" errors="0" skipped="${count("skipped")}"`
}

/** A doubt fails no test, so without this the file could be green when the check is not. */
const verdictCase = ({ ok, verdict, doubts = [], warning }: Judged): JudgedTest => ({
  suite: "boxsync",
  name: "verdict",
  outcome: ok ? "passed" : "failed",
  message: [verdict, ...doubts.map(({ code, message }) => `${code}: ${message}`), warning ?? ""].join("\n").trim(),
})

const junitXml = (tests: ReadonlyArray<JudgedTest>): string =>
  [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites name="boxsync check" ${counts(tests)}>`,
    ...[...groupBy(tests, ({ suite }) => suite)].flatMap(([suite, some]) => [
      `  <testsuite name="${attribute(suite)}" ${counts(some)}>`,
      ...some.map(caseXml),
      "  </testsuite>",
    ]),
    "</testsuites>\n",
  ].join("\n")

const writing = (
  file: string,
  write: (fs: FileSystem) => Effect.Effect<unknown, Error>,
): Effect.Effect<unknown, FsError> =>
  Effect.mapError(withFileSystem(Effect.flatMap(FileSystem, write)), ({ cause }) => {
    const message = printable(`The JUnit file ${file} cannot be written (${messageOf(cause)}).`)
    return new FsError({ message, cause })
  })

/** Of a group's boxes that are judged one by one, it writes the tests of one that has the group's verdict. */
export const writingJunit = <A extends Judged, E, R>(
  path: string,
  check: Effect.Effect<A, E, R>,
): Effect.Effect<A, E | FsError, R | Caller> =>
  Effect.gen(function* () {
    const file = yield* callerPath(path)
    // An earlier check's file must not stand for one that ends in an error.
    yield* writing(file, (fs) =>
      Effect.andThen(
        fs.makeDirectory(dirname(file), { recursive: true }),
        Effect.whenEffect(fs.truncate(file), fs.exists(file)),
      ),
    )
    const heard = new Map<Verdict, ReadonlyArray<JudgedTest>>()
    const result = yield* hearing((event, passOn) =>
      event.type === "judged" ? void heard.set(event.verdict, event.tests) : passOn(event),
    )(check)
    const tests = heard.get(result.verdict) ?? [...heard.values()].at(-1) ?? []
    yield* writing(file, (fs) => fs.writeFileString(file, junitXml([...tests, verdictCase(result)])))
    return result
  })
