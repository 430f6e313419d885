import type { Step } from "../../wire/compare-messages.ts"

/** One program with its arguments, as a script spells it. Nothing is expanded. */
export interface SimpleCommand {
  readonly words: ReadonlyArray<string>
  readonly next: Step["next"]
}

const WORD = String.raw`(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\$\((?:[^()]|\([^()]*\))*\)|\$\{[^}]*\}|[^\s;&|()<>'"\\])+`
const REDIRECTION = String.raw`(?:\d?[<>]+&?|&>+)-? *(?:${WORD})?`
const TOKEN = new RegExp(String.raw`#[^\n]*|${REDIRECTION}|(&&|\|\||\|&?|[;&\n()])|(${WORD})`, "gs")
const HERE_DOCUMENT = /<<-? *(['"]?)(\w+)\1([^\n]*)\n.*?^\s*\2$/gms
const KEYWORDS: ReadonlySet<string> = new Set(["{", "}", "!", "then", "else", "do"])

const unquoted = (word: string): string =>
  word.replace(
    /'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)/gs,
    (_, single, double, escaped) => single ?? double?.replace(/\\(["\\$])/g, "$1") ?? escaped,
  )

/** Reads a shell script as a flat list. Groups and branches count as if each command in them ran once. */
export const commandsIn = (script: string): Array<SimpleCommand> => {
  const commands: Array<SimpleCommand> = []
  let words: Array<string> = []
  const end = (next: Step["next"]): void => {
    const last = commands.at(-1)
    if (words.length > 0) commands.push({ words, next })
    // After a group, the operator belongs to its last command.
    else if (last !== undefined && next !== ";") commands[commands.length - 1] = { ...last, next }
    words = []
  }
  for (const [, operator, word] of script
    .replace(/\\\r?\n/g, " ")
    .replace(HERE_DOCUMENT, "$3")
    .matchAll(TOKEN)) {
    if (word !== undefined && !(words.length === 0 && KEYWORDS.has(word))) words.push(unquoted(word))
    else if (operator === "&&" || operator === "||" || operator === "&") end(operator)
    else if (operator !== undefined) end(operator.startsWith("|") ? "|" : ";")
  }
  end(";")
  return commands
}
