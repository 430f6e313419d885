// Reads the arguments of `go test`, and narrows the pattern of a test binary.

const TAKES_VALUE = new Set(
  `C asmflags bench benchtime blockprofile blockprofilerate buildmode compiler count covermode coverpkg coverprofile cpu
  cpuprofile exec fuzz fuzzminimizetime fuzztime gccgoflags gcflags installsuffix ldflags list memprofile memprofilerate mod
  modfile mutexprofile mutexprofilefraction o outputdir overlay p parallel pgo pkgdir run shuffle skip tags timeout toolexec
  trace vet`.split(/\s+/),
)
const TAKES_NONE = new Set(
  `a artifacts asan benchmem buildvcs c cover failfast fullpath json linkshared modcacherw msan n race short trimpath v work
  x`.split(/\s+/),
)

export interface Arguments {
  /** The last value of each, with "true" for one that stands alone. */
  readonly flags: ReadonlyMap<string, string>
  /** Where the packages are. */
  readonly packages: ReadonlyArray<number>
  /** Where go's own arguments end, and the test binary's begin. */
  readonly end: number
}

export const readArguments = (args: ReadonlyArray<string>): Arguments => {
  const flags = new Map<string, string>()
  const packages: Array<number> = []
  let takesPackages = true
  let at = 0
  for (; at < args.length && !/^--?args$|^--$/.test(args[at] ?? ""); at++) {
    const [, name, value] = /^--?(?:test\.)?([^=]+)(?:=(.*))?$/s.exec(args[at] ?? "") ?? []
    if (name === undefined && !takesPackages) break
    if (name === undefined) packages.push(at)
    else if (TAKES_VALUE.has(name) || TAKES_NONE.has(name)) {
      flags.set(name, value ?? (TAKES_VALUE.has(name) ? (args[++at] ?? "") : "true"))
      takesPackages &&= packages.length === 0
    } else {
      // A flag of the tests' own, which may have a value.
      flags.set(name, "true")
      takesPackages = false
      if (value === undefined && /^[^-]/.test(args[at + 1] ?? "")) at++
    }
  }
  return { flags, packages, end: Math.min(at, args.length) }
}

/** As go splits GOFLAGS and `-exec`: quotes count only at the start of a word, and nothing is escaped. */
export const wordsOf = (text: string): Array<string> =>
  [...text.matchAll(/"([^"]*)"|'([^']*)'|(\S+)/g)].map((found) => found[1] ?? found[2] ?? found[3] ?? "")

/** Splits at a separator that is in no brackets. */
const splitOutside = (pattern: string, separator: string): Array<string> => {
  const pieces = [""]
  let depth = 0
  for (const char of pattern) {
    depth += Number(char === "(") - Number(char === ")")
    if (char === separator && depth === 0) pieces.push("")
    else pieces[pieces.length - 1] += char
  }
  return pieces
}

/** Go and JavaScript agree on what such a pattern means. */
const PLAIN_PATTERN = /^(?:[\w^$|)*+?./=#,-]|\((?!\?)|\[\^?[\w-]+\])*$/

const exactly = (name: string): string => `^${name.replace(/[\\^$.|?*+()[\]{}]/g, "\\$&")}$`

/** A pattern for those of `names` that `pattern` runs. It is empty if there are none, and `pattern` if that cannot be read. */
export const narrowedPattern = (pattern: string, names: ReadonlyArray<string>): string => {
  if (!PLAIN_PATTERN.test(pattern)) return pattern
  try {
    const choices = splitOutside(pattern, "|").map((choice) => splitOutside(choice, "/"))
    return names
      .map((name) => name.split("/"))
      .flatMap((levels) =>
        choices
          .filter((choice) => levels.every((level, at) => new RegExp(choice[at] ?? "", "u").test(level)))
          .map((choice) => [...levels.map(exactly), ...choice.slice(levels.length)].join("/")),
      )
      .join("|")
  } catch {
    return pattern
  }
}
