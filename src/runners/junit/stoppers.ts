// What a runner's own files say about going on after a failure. Its output does not show that it stopped.
import { posix } from "node:path"
import { smallText } from "../../fs/disk.ts"
import type { OutputLines } from "../events.ts"

interface Stopper {
  readonly command: RegExp
  /** Matches a command line that makes it go on. */
  readonly unless?: RegExp
  /** Matches a command line that makes it stop, whatever the files say. */
  readonly always?: RegExp
  readonly files: ReadonlyArray<string>
  readonly setting: RegExp
  readonly cure: string
}

const STOPPERS: ReadonlyArray<Stopper> = [
  {
    command: /^mvnw?\b/,
    unless: /-Dmaven\.test\.failure\.ignore(?!=false)/,
    // The tests of a later phase, or of a later module, run only if those before them pass.
    always: / (?:verify|install|deploy|integration-test)(?: |$)/,
    files: ["pom.xml"],
    setting: /<module>|<skipAfterFailureCount>/,
    cure: "pass -Dmaven.test.failure.ignore",
  },
  {
    command: /^gradlew?\b/,
    unless: / --continue\b/,
    always: / (?:check|build)(?: |$)|[tT]est .*[tT]est(?: |$)/,
    files: ["settings.gradle", "settings.gradle.kts"],
    setting: /^\s*include\b/m,
    cure: "pass --continue",
  },
  {
    command: /^rspec\b/,
    unless: / --no-fail-fast\b/,
    files: [".rspec", "spec/spec_helper.rb"],
    setting: /^[^#\n]*(?:--fail-fast|\.fail_fast *= *(?!false)\S)/m,
    cure: "pass --no-fail-fast",
  },
  {
    command: /^(?:php \S*)?(?:phpunit|pest)\b/,
    files: ["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"],
    setting: /\bstopOn\w+="true"/,
    cure: "turn off stopOnFailure and its like",
  },
]

const STOPS_BY_OPTION = / --(?:fail-fast|stop-on-\w+)\b|skipAfterFailureCount/

/** A build tool says this where it gave up on tests, of which it then writes no report. */
const GAVE_UP =
  /forked VM terminated|COMPILATION ERROR|Compilation failed|finished with non-zero exit value|active test run was aborted|: error CS\d|errors? occurred outside of examples/

/** If the program stops at its first failure when it is started in `folder`: how to make it go on. */
const bailCureOf = (line: string, folder: string): string | undefined => {
  if (STOPS_BY_OPTION.test(line)) return "run it without that option"
  const stopper = STOPPERS.find(({ command, unless }) => command.test(line) && !unless?.test(line))
  if (stopper === undefined) return undefined
  const { always, files, setting, cure } = stopper
  const named = / (?:--config|--configuration|-c|-f)[ =](\S+)/.exec(line)?.slice(1) ?? []
  const isSet = (file: string): boolean => setting.test(smallText(posix.resolve(folder, file)) ?? "")
  return always?.test(line) || [...named, ...files].some(isSet) ? cure : undefined
}

/** Why the reports of a command that failed may lack tests, in words that follow "because". */
export const gapsInReports = (line: string, folder: string, { alarming }: OutputLines): Array<string> => {
  const cure = bailCureOf(line, folder)
  const gaveUp = alarming.find(([text]) => GAVE_UP.test(text))?.[0]
  return [
    ...(cure === undefined ? [] : [`\`${line}\` may stop at its first failure (${cure})`]),
    ...(gaveUp === undefined ? [] : [`it printed "${gaveUp}"`]),
  ]
}
