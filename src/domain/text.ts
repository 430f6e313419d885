import { MB } from "./limits.ts"

export const plural = (count: number, noun: string, nouns: string = `${noun}s`): string =>
  `${count} ${count === 1 ? noun : nouns}`

/** Bytes as MB, to three decimals below 1 MB and to one above. */
export const toMB = (bytes: number): number => Number((bytes / MB).toFixed(bytes < MB ? 3 : 1))

/** Control characters, and those that reorder or break a line of text. */
const UNPRINTABLE = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu

const SHORT_ESCAPES: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" }

/** The name of a file or a test, as part of one line: it can neither start another nor drive the terminal. */
export const printable = (text: string): string =>
  text.replace(UNPRINTABLE, (char) => SHORT_ESCAPES[char] ?? `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`)

/** The first few items, and how many more there are. */
export const someOf = (items: ReadonlyArray<string>, most = 5, total: number = items.length): string => {
  const first = items.slice(0, most)
  return printable(first.join(", ")) + (total > first.length ? ` and ${total - first.length} more` : "")
}

/** A regular expression's source that matches just this text. */
export const literalPattern = (text: string): string => text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")

const shellWord = (word: string, at: number): string => {
  // As the first word, `a=b` would be read as an assignment.
  const isPlain = /^[\w@%+=:,./-]+$/.test(word) && !(at === 0 && word.includes("="))
  return isPlain ? word : `'${word.replaceAll("'", `'\\''`)}'`
}

/** An argv as a line for a POSIX shell. All quoting happens here. */
export const shellLine = (argv: ReadonlyArray<string>): string => argv.map(shellWord).join(" ")

const asOctal = (text: string): string =>
  Array.from(Buffer.from(text), (byte) => `\\${byte.toString(8).padStart(3, "0")}`).join("")

const escapedWord = (word: string): string =>
  `$'${word.replace(/['\\]/g, "\\$&").replace(UNPRINTABLE, (char) => SHORT_ESCAPES[char] ?? asOctal(char))}'`

/** An argv as one printable line, for a person to paste. Only an unprintable word needs a shell that knows `$'…'`. */
export const printedShellLine = (argv: ReadonlyArray<string>): string =>
  argv.map((word, at) => (printable(word) === word ? shellWord(word, at) : escapedWord(word))).join(" ")

export const distinct = (texts: ReadonlyArray<string>): Array<string> => [...new Set(texts)]

export const messageOf = (cause: unknown): string => (cause instanceof Error ? cause.message : String(cause))

/** The OS error code, such as `ENOENT`. */
export const codeOf = (cause: unknown): string | undefined =>
  cause instanceof Error && "code" in cause && typeof cause.code === "string" ? cause.code : undefined

export const groupBy = <A>(items: ReadonlyArray<A>, keyOf: (item: A) => string): Map<string, Array<A>> => {
  const groups = new Map<string, Array<A>>()
  for (const item of items) {
    const key = keyOf(item)
    groups.get(key)?.push(item) ?? groups.set(key, [item])
  }
  return groups
}
