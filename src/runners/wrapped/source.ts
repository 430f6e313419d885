import { readFileSync } from "node:fs"
import { type Fault, MOST_MESSAGE_LENGTH } from "../events.ts"

const MOST_STATEMENT_LINES = 10

const texts = new Map<string, string>()

/** Empty if it cannot be read. */
export const sourceOf = (file: string): string => {
  try {
    const text = texts.get(file) ?? readFileSync(file, "utf8")
    texts.set(file, text)
    return text
  } catch {
    return ""
  }
}

export interface Place {
  readonly file: string
  readonly line: number
}

/** From that line until its round brackets are closed. */
export const statementAt = ({ file, line }: Place): string => {
  let statement = ""
  for (const text of sourceOf(file)
    .split("\n", line - 1 + MOST_STATEMENT_LINES)
    .slice(line - 1)) {
    statement = `${statement} ${text.trim()}`.trim()
    if (statement.split("(").length <= statement.split(")").length) break
  }
  return statement
}

export const faultOf = (message: string, places: ReadonlyArray<Place> = []): Fault => ({
  message: message.trim().slice(0, MOST_MESSAGE_LENGTH),
  ...places[0],
  statement: [...new Set(places.slice(0, 100).map(statementAt))].join("\n").slice(0, MOST_MESSAGE_LENGTH) || undefined,
})
