// How to make a runner run only some tests, and print each by name.
import { posix } from "node:path"
import { distinct, literalPattern, shellLine } from "../../domain/text.ts"
import type { Step } from "../../wire/compare-messages.ts"
import type { Failure } from "../evidence.ts"
import { isTest } from "../judge/steps.ts"
import { cargo } from "../runners/cargo.ts"
import { ctest } from "../runners/ctest.ts"
import { go } from "../runners/go.ts"
import { jest } from "../runners/jest.ts"
import { mocha } from "../runners/mocha.ts"
import { NODE_TEST } from "../runners/node-test.ts"
import { pytest } from "../runners/pytest.ts"
import { vitest } from "../runners/vitest.ts"

/** With more, the filter would be long and save little. */
const MOST_NARROWED = 50

interface Filter {
  /** Matches a command line that starts the runner. */
  readonly command: RegExp
  /** The arguments that pick these tests. If the first way misses one, the next is tried. */
  readonly ways: (tests: ReadonlyArray<Failure>, line: string) => ReadonlyArray<ReadonlyArray<string>>
  /** For a runner that takes no option after a file: the word that they must follow. */
  readonly after?: RegExp
}

const anyOf = (patterns: ReadonlyArray<string>): string => `(?:${distinct(patterns).join("|")})`

/** A test's groups and its own name. */
const partsOf = ({ title, scope }: Failure): Array<string> =>
  (title.startsWith(`${scope} > `) ? title.slice(scope.length + 3) : title).split(" > ")

/** Runners match against groups and name joined by a space, and a name may itself hold " > ". */
const fullNames = (tests: ReadonlyArray<Failure>): string =>
  `(?:^| )${anyOf(tests.map((test) => partsOf(test).map(literalPattern).join("(?: >)? ")))}$`

/** The end of each file's name. What comes before it may be a project's name, or count from another folder. */
const fileEnds = (tests: ReadonlyArray<Failure>): Array<string> =>
  distinct(tests.map(({ scope }) => posix.basename(scope).replace(/^.* |^-+/, "")))

const pytestIds = (tests: ReadonlyArray<Failure>): Array<string> =>
  distinct(tests.map(({ title }) => title.replace(/(::[^[]*)\[.*/s, "$1")))

const goPattern = (test: Failure): string =>
  partsOf(test)
    .join(" > ")
    .split("/")
    .map((name) => `^${literalPattern(name)}$`)
    .join("/")

const FILTERS: ReadonlyArray<Filter> = [
  { command: vitest.command, ways: (tests) => [["--reporter=verbose", "-t", fullNames(tests), ...fileEnds(tests)]] },
  {
    command: jest.command,
    ways: (tests) => [["--verbose", "-t", fullNames(tests), ...fileEnds(tests).map(literalPattern)]],
  },
  { command: mocha.command, ways: (tests) => [["--reporter", "spec", "--grep", fullNames(tests)]] },
  {
    command: ctest.command,
    ways: (tests) => [["-R", `^(${tests.map(({ title }) => literalPattern(title)).join("|")})$`]],
  },
  {
    command: NODE_TEST,
    after: / --test(?=\s|$)/,
    // A subtest runs only if the test around it matches, which also runs all of that one's other subtests.
    ways: (tests) =>
      [tests.flatMap((test) => partsOf(test).slice(-1)), tests.flatMap(partsOf)].map((names) => [
        `--test-name-pattern=(?:^| > )${anyOf(names.map(literalPattern))}$`,
      ]),
  },
  {
    command: pytest.command,
    // With -k alone every file is loaded. But beside a path that the command names, an id would run its test twice.
    ways: (tests, line) => {
      const ids = pytestIds(tests)
      const names = distinct(ids.flatMap((id) => id.split("::").slice(-1))).join(" or ")
      return [["--verbosity=1", "-k", names, ...(/py\.?test(?: -\S+)*$/.test(line) ? ids : [])]]
    },
  },
  // Without -count, go would print a pass that it has cached.
  { command: go.command, ways: (tests) => [["-count=1", "-v", "-run", distinct(tests.map(goPattern)).join("|")]] },
  {
    command: cargo.command,
    ways: (tests, line) => [
      [...(/ --(?: |$)/.test(line) ? [] : ["--"]), "--exact", ...tests.map(({ title }) => title)],
    ],
  },
]

/** One way to narrow a command. */
export interface Narrowing {
  /** Shell lines that may get the filter to the runner. Only the project's scripts can tell which does. */
  readonly lines: ReadonlyArray<string>
  /** Whether a line with these steps does. */
  readonly isCarriedBy: (steps: ReadonlyArray<Step>) => boolean
}

/** A step's line is cut where it is long. */
const COMPARED_LENGTH = 200

/** `script` is a line that does what `cmd` does, with a package's script in place of its name. */
export const narrowingsOf = (
  cmd: string,
  { steps, script }: { readonly steps: ReadonlyArray<Step>; readonly script?: string | undefined },
  tests: ReadonlyArray<Failure>,
): Array<Narrowing> => {
  const [step, ...others] = steps.filter(isTest)
  const filter = FILTERS.find(({ command }) => command.test(step?.line ?? ""))
  if (step === undefined || filter === undefined || others.length > 0) return []
  if (tests.length > MOST_NARROWED || tests.some(({ kind }) => kind !== "test")) return []
  const { after } = filter
  const byLine = new Map(filter.ways(tests, step.line).map((words) => [shellLine(["", ...words]).slice(2), words]))
  return [...byLine].map(([quoted, words]) => ({
    lines:
      after === undefined
        ? [cmd.trimEnd() + quoted, `${cmd.trimEnd()} --${quoted}`]
        : [cmd, script ?? ""]
            .filter((line) => after.test(line))
            .map((line) => line.replace(after, (word) => word + quoted)),
    isCarriedBy: (found) =>
      found.some((one) => isTest(one) && one.line.includes(words.join(" ").slice(0, COMPARED_LENGTH))),
  }))
}
