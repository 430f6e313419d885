// Finds the parts of a shell line.
import { type Command, type PipelineNode, parse, type Statement } from "unbash"
import { isBuiltin, isChore, isCondition, looksLikeTests, onlyPrints, programOf, type Words } from "./programs.ts"

/** What follows from where a part stands in its line. */
interface Position {
  /** It runs only after a failure, or if a condition holds. */
  readonly isOptional: boolean
  /** A `||` or a `!` acts on its exit code. */
  readonly isTested: boolean
  /** An `&&` follows it. */
  readonly isChained: boolean
  readonly isRedirected: boolean
  /** It stands for the condition of an `if`, as in `[ -f .env ] && . ./.env; …`. */
  readonly isGuard: boolean
}

export interface Part extends Position {
  /** Where `text` stands in the line. */
  readonly from: number
  readonly to: number
  readonly text: string
  /** A `compound` is a loop, a branch or anything else that is not looked into. */
  readonly shape: "simple" | "pipeline" | "compound" | "background"
  /** Of the program that does its work, without launchers. */
  readonly words: Words
  /** Of each of its commands, in the same way. */
  readonly commands: ReadonlyArray<Words>
  /** Of a simple command: its first word as it is written, and where that stands. */
  readonly program: { readonly word: string; readonly at: number } | undefined
  /** A command's output becomes a word of it. */
  readonly substitutes: boolean
  readonly isNegated: boolean
}

export interface Plan {
  readonly line: string
  readonly parts: ReadonlyArray<Part>
  readonly isParsed: boolean
}

const MOST_PARTS = 500

/** These would tell of the observer's own commands, were any put between the line's. */
const NEEDS_NEIGHBOURS = /PIPESTATUS|pipestatus|\$\{?_\b|BASH_COMMAND|\btrap\b.*\b(?:ERR|DEBUG)\b/

const FREE: Position = { isOptional: false, isTested: false, isChained: false, isRedirected: false, isGuard: false }

const wordsOf = ({ name, args }: Command): Words =>
  name === undefined
    ? []
    : programOf([name.value, ...args.map((word) => (word.type === "Word" ? word.value : word.text))])

/** The simple commands within a node, without those inside words. */
const commandsIn = (node: unknown): Array<Command> => {
  if (typeof node !== "object" || node === null) return []
  const { type } = node as { type?: string }
  return type === "Command" ? [node as Command] : type === "Word" ? [] : Object.values(node).flatMap(commandsIn)
}

const sendsOutputAway = ({ redirects }: Pick<Command, "redirects">): boolean =>
  redirects.some(
    (one) =>
      one.type === "Redirect" &&
      /^(?:&?>>?|>\|)$/.test(one.operator) &&
      !/^\/dev\/std/.test(one.target?.value ?? "") &&
      !(one.descriptor?.type === "FileDescriptor" && one.descriptor.value !== 1),
  )

const shapeOf = (node: PipelineNode | Statement): Part["shape"] => {
  if (node.type === "Statement") return "background"
  if (node.type === "Command" || node.type === "Function") return "simple"
  if (node.type !== "Pipeline" || node.commands.some(({ type }) => type !== "Command")) return "compound"
  return node.commands.length > 1 ? "pipeline" : "simple"
}

const partOf = (line: string, node: PipelineNode | Statement, position: Position): Part => {
  const found = node.type === "Function" ? [] : commandsIn(node)
  const commands = node.type === "TestCommand" ? [["[["]] : found.map(wordsOf)
  const text = line.slice(node.pos, node.end)
  const isNegated = node.type === "Pipeline" && node.prefixes.some(({ type }) => type === "Negation")
  const name = node.type === "Command" ? node.name : undefined
  const words = commands.find((one) => !isChore(one)) ?? commands.find((one) => !isBuiltin(one) && !onlyPrints(one))
  return {
    ...position,
    from: node.pos,
    to: node.end,
    text,
    shape: shapeOf(node),
    words: words ?? commands[0] ?? [],
    commands,
    program: name && { word: name.value, at: name.pos },
    substitutes: /\$\(|`|<\(/.test(text),
    isNegated,
    isTested: position.isTested || isNegated,
    isRedirected: position.isRedirected || found.some(sendsOutputAway),
  }
}

const partsOfNode = (line: string, node: PipelineNode, position: Position): Array<Part> => {
  if (node.type === "Subshell" || node.type === "BraceGroup") return partsOfList(line, node.body.commands, position)
  if (node.type === "Redirected" && /^(?:Subshell|BraceGroup)$/.test(node.command.type))
    return partsOfNode(line, node.command, {
      ...position,
      isRedirected: position.isRedirected || sendsOutputAway(node),
    })
  return [partOf(line, node, position)]
}

const partsOfList = (line: string, statements: ReadonlyArray<Statement>, outer: Position): Array<Part> =>
  statements.flatMap((statement, nth) => {
    const { command } = statement
    const isLast = nth === statements.length - 1
    if (statement.background) return [partOf(line, statement, outer)]
    const { commands, operators } = command.type === "AndOr" ? command : { commands: [command], operators: [] }
    const isIf =
      (!isLast || operators.some((one) => one === "||")) &&
      operators[0] === "&&" &&
      isCondition(partOf(line, commands[0] as PipelineNode, FREE).words)
    return commands.flatMap((node, at) => {
      return partsOfNode(line, node, {
        isOptional: outer.isOptional || operators[at - 1] === "||" || (isIf && at === 1),
        isGuard: isIf && at === 0,
        isTested: outer.isTested || operators.slice(at).includes("||"),
        isChained: operators[at] === "&&" || (isLast && outer.isChained),
        isRedirected: outer.isRedirected,
      })
    })
  })

/** The line as one part, which runs as it is. */
export const wholePlan = (line: string, isParsed: boolean, commands: ReadonlyArray<Words> = []): Plan => {
  const words = commands.find((one) => !isChore(one)) ?? ["sh"]
  const part = { ...FREE, from: 0, to: line.length, text: line.trim(), words, commands, program: undefined }
  return { line, isParsed, parts: [{ ...part, shape: "compound", substitutes: true, isNegated: false }] }
}

/** Whether these commands are themselves a test program, which prints TAP. */
export const printsTap = (commands: ReadonlyArray<Words>): boolean =>
  commands.some(
    ([program = "", ...words]) =>
      /^(?:echo|printf)$/.test(program) && /(?:^|\\n)(?:1\.\.|(?:not )?ok )[\d$%]/.test(words.join("\\n")),
  )

export const planOf = (line: string): Plan => {
  const script = parse(line)
  if (script.errors !== undefined && script.errors.length > 0) return wholePlan(line, false)
  const parts = partsOfList(line, script.commands, FREE)
  // Its plan and its results are one stream, whichever of its commands print them. A chain at its end is no part of that.
  const commands = commandsIn(script.commands).map(wordsOf)
  if (printsTap(commands) && !parts.at(-2)?.isChained) return wholePlan(line, true, commands)
  const isSplit = parts.length <= MOST_PARTS && !NEEDS_NEIGHBOURS.test(line) && !line.endsWith("\\")
  return isSplit && parts.length > 0 ? { line, parts, isParsed: true } : wholePlan(line, true, commands)
}

export const changesOnlyState = (part: Part): boolean =>
  !part.substitutes && part.commands.every(isBuiltin) && part.commands.length <= 1 && part.shape === "simple"

/** Its failure is an answer that the line acts on. */
export const isOnlyAsked = (part: Part): boolean =>
  part.isGuard || (part.isTested && !part.isNegated && !part.commands.some(looksLikeTests))

export const isMissedIfLeftOut = (part: Part): boolean =>
  !part.isOptional && (part.substitutes || part.shape !== "simple" || !onlyPrints(part.words))

/** pnpm 12 puts a trap for INT before each chain, which reads one only after that signal. */
export const readsExitCode = ({ text }: Part): boolean => /\$\{?\?/.test(text) && !/^trap '[^']*' INT$/.test(text)

export const definesFunction = (line: string): boolean => /\(\)\s*[{(]|\bfunction /.test(line)

/** The parts after it may depend on what it does to the shell. */
export const mayChangeState = ({ commands, shape }: Part): boolean =>
  shape !== "pipeline" &&
  (commands.length === 0 || commands.some((words) => isBuiltin(words) || /^(?:\.|source|eval)$/.test(words[0] ?? "")))
