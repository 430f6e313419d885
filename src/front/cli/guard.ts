// Stops `@effect/cli` from changing what was typed. It trims values and drops empty ones, misreads `--exclude=a` in a
// repeated flag, lets a switch swallow a following `1` or `n`, and takes an unknown flag for an argument. So it is
// shown only known flags, and values in a wrapping that it leaves alone.
import * as AutoCorrect from "@effect/cli/AutoCorrect"
import * as CliConfig from "@effect/cli/CliConfig"
import * as Either from "effect/Either"
import { type InvalidRequestError, refuse } from "../../domain/errors.ts"
import { type Command, type Parameter, placed } from "./command.ts"
import { ownWords } from "./invocation.ts"

const MOST_TYPOS = 2

const wrap = (value: string): string => `x${Buffer.from(value).toString("hex")}`

export const unwrap = (word: string): string => Buffer.from(word.slice(1), "hex").toString()

/** A sentence that offers the known word nearest to a mistyped one, if any is near. */
export const suggestion = (typed: string, known: ReadonlyArray<string>): string => {
  const typos = (word: string): number =>
    AutoCorrect.levensteinDistance(typed.slice(0, 40), word, CliConfig.defaultConfig)
  const [nearest] = known.filter((word) => typos(word) <= MOST_TYPOS).sort((a, b) => typos(a) - typos(b))
  return nearest === undefined ? "" : ` Did you mean ${nearest}?`
}

const unknownFlag = (typed: string, name: string, command: Command): Either.Either<never, InvalidRequestError> => {
  const known = placed(command, "flag").map(({ flag }) => flag)
  const cure = suggestion(typed, known) || (placed(command, "trailing")[0] ? " A command to run goes after --." : "")
  return refuse(typed, `Unknown flag ${typed}.${cure} See boxsync ${name} --help.`)
}

const needsValue = ({ field, flag, placeholder }: Parameter): Either.Either<never, InvalidRequestError> =>
  refuse(
    field,
    `${flag} needs a value: ${flag} ${placeholder}. Write one that starts with -- as ${flag}=${placeholder}.`,
  )

/** `-it` is `-i -t`. */
const unclustered = (word: string, flags: ReadonlyArray<Parameter>): Array<string> => {
  const shorts = /^-\w+$/.test(word) ? [...word.slice(1)].map((letter) => `-${letter}`) : [word]
  return shorts.every((one) => flags.some(({ short }) => short === one)) ? shorts : [word]
}

export interface Guarded {
  /** What the library may see. */
  readonly words: ReadonlyArray<string>
  /** The command to run. The library would mix it up with the arguments. */
  readonly trailing: ReadonlyArray<string>
}

export const guard = (
  name: string,
  command: Command,
  args: ReadonlyArray<string>,
): Either.Either<Guarded, InvalidRequestError> => {
  const flags = placed(command, "flag")
  const unread = [...ownWords(args)]
  const afterDashes = args.slice(unread.length + 1)
  const given = new Map<Parameter, Array<string>>()
  const positions: Array<string> = []
  for (let word = unread.shift(); word !== undefined; word = unread.shift()) {
    if (!/^-./s.test(word)) {
      positions.push(word)
      continue
    }
    const [first = word, ...others] = unclustered(word, flags)
    unread.unshift(...others)
    const [typed = first, inline] = first.split(/=(.*)/s)
    const parameter = flags.find(({ flag, short }) => flag === typed || short === typed)
    if (parameter === undefined) return unknownFlag(typed, name, command)
    const { field, flag, kind } = parameter
    if (kind === "switch") {
      if (inline !== undefined) return refuse(field, `${flag} takes no value.`)
      given.set(parameter, [flag])
      continue
    }
    // `--exclude --dry-run` must not exclude a file of that name and really sync.
    const value = inline ?? (unread[0]?.startsWith("--") ? undefined : unread.shift())
    if (value === undefined) return needsValue(parameter)
    if (given.has(parameter) && kind !== "list") return refuse(field, `${flag} was given twice. Give it once.`)
    given.set(parameter, [...(given.get(parameter) ?? []), flag, wrap(value)])
  }
  const takesCommand = placed(command, "trailing").length > 0
  return Either.right({
    words: [...[...given.values()].flat(), "--", ...[...positions, ...(takesCommand ? [] : afterDashes)].map(wrap)],
    trailing: takesCommand ? afterDashes : [],
  })
}
