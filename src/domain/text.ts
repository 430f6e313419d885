import { MB } from "./limits.ts"

export const plural = (count: number, noun: string, nouns: string = `${noun}s`): string =>
  `${count} ${count === 1 ? noun : nouns}`

/** Bytes as MB, to three decimals below 1 MB and to one above. */
export const toMB = (bytes: number): number => Number((bytes / MB).toFixed(bytes < MB ? 3 : 1))

/** The first few items, and how many more there are. */
export const someOf = (items: ReadonlyArray<string>, most = 5, total: number = items.length): string => {
  const first = items.slice(0, most)
  return first.join(", ") + (total > first.length ? ` and ${total - first.length} more` : "")
}

/** A regular expression's source that matches just this text. */
export const literalPattern = (text: string): string => text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")

/** An argv as one line for a POSIX shell. All quoting happens here. */
export const shellLine = (argv: ReadonlyArray<string>): string =>
  argv
    .map((word, at) => {
      // As the first word, `a=b` would be read as an assignment.
      const isPlain = /^[\w@%+=:,./-]+$/.test(word) && !(at === 0 && word.includes("="))
      return isPlain ? word : `'${word.replaceAll("'", `'\\''`)}'`
    })
    .join(" ")

export const distinct = (texts: ReadonlyArray<string>): Array<string> => [...new Set(texts)]

export const messageOf = (cause: unknown): string => (cause instanceof Error ? cause.message : String(cause))

/** The OS error code, such as `ENOENT`. */
export const codeOf = (cause: unknown): string | undefined =>
  cause instanceof Error && "code" in cause && typeof cause.code === "string" ? cause.code : undefined
