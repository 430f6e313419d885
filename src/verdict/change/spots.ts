// The lines of JavaScript or TypeScript that are code, each with the places that show whether it ran.
import { type ParserPlugin, parse } from "@babel/parser"
import type { Position, Spot } from "../../runners/cover/sightings.ts"

interface Node {
  readonly type: string
  readonly loc: { readonly start: Position }
  readonly [field: string]: unknown
}

/** All else that is TypeScript's own is a type. */
const TYPESCRIPT_CODE =
  /^TS(?:(?:As|Satisfies|NonNull|Instantiation)Expression|TypeAssertion|Enum\w+|Module(?:Declaration|Block)|ParameterProperty|ExportAssignment)$/
/** Imports are left out too, since compilers drop those that bring only types. */
const NO_CODE =
  /^(?:ImportDeclaration|Export(?:All|\w*Specifier)|Directive|InterpreterDirective|Empty|Comment|TemplateElement|JSX(?:Text|Closing|Empty)|Type(?:Alias|Annotation|Parameter)|Interface|Declare|Opaque)/
/** These begin with a brace or a word that does nothing by itself. */
const HOLDERS =
  /^(?:File|Program|\w*Block(?:Statement)?|ClassBody|TryStatement|ExportNamedDeclaration|JSXExpressionContainer|TS(?:EnumBody|ModuleDeclaration))$/
/** A function that one of these holds is a definition. One that is passed on is only a part of its line. */
const NAMERS = /^(?:VariableDeclarator|AssignmentExpression|ExportDefaultDeclaration|Class\w*Property)$/

const isNode = (value: unknown): value is Node => typeof (value as Node | null)?.type === "string"

const isCode = (node: Node): boolean =>
  !NO_CODE.test(node.type) &&
  (!node.type.startsWith("TS") || TYPESCRIPT_CODE.test(node.type)) &&
  !(node.declare || node.const || node.exportKind === "type") &&
  !(node.type === "ExportNamedDeclaration" && !node.declaration) &&
  !(/^Class\w*Property$/.test(node.type) && !node.value) &&
  !(node.type === "ExportDefaultDeclaration" && !isCode(node.declaration as Node))

const childrenOf = (node: Node): Array<Node> =>
  Object.entries(node)
    .flatMap(([field, value]) => (field === "id" && node.type.startsWith("TS") ? [] : value))
    .filter(isNode)
    .filter(isCode)

/** What runs first in a body. A function that is declared there need not. */
const entryOf = (body: Node): Node | undefined =>
  body.type === "BlockStatement" ? childrenOf(body).find(({ type }) => type !== "FunctionDeclaration") : body

const isDefinition = ({ type }: Node, parent: Node): boolean =>
  /^(?:FunctionDeclaration|\w+Method|CatchClause)$/.test(type) ||
  (type.endsWith("FunctionExpression") && NAMERS.test(parent.type))

const startOf = ({ loc: { start } }: Node): Position => ({ line: start.line, column: start.column })

const languageOf = (path: string): Array<ParserPlugin> =>
  /\.[cm]?ts$/.test(path) ? ["typescript"] : path.endsWith(".tsx") ? ["typescript", "jsx"] : ["jsx", "flow"]

/** Nothing if the text cannot be read. The head of a function has run once that is called. */
export const spotsIn = (path: string, text: string): Array<Spot> | undefined => {
  const firsts = new Map<number, ReadonlyArray<Position>>()
  const entries = new Map<number, Position>()
  const visit = (node: Node, parent: Node, statement: Node): void => {
    const start = startOf(node)
    const isFirst = start.column < (firsts.get(start.line)?.[0]?.column ?? Number.POSITIVE_INFINITY)
    if (isFirst && !HOLDERS.test(node.type)) firsts.set(start.line, [start, startOf(statement)])
    const entry = isDefinition(node, parent) && entryOf(node.body as Node)
    if (entry && !entries.has(start.line)) entries.set(start.line, startOf(entry))
    for (const child of childrenOf(node))
      visit(child, node, /Statement$|Declaration$/.test(child.type) ? child : statement)
  }
  try {
    const plugins: Array<ParserPlugin> = [...languageOf(path), "decorators", "decoratorAutoAccessors"]
    const options = { sourceType: "unambiguous", errorRecovery: true, attachComment: false, plugins } as const
    const program = parse(text.replace(/^\ufeff/, ""), options).program as unknown as Node
    visit(program, program, program)
  } catch {
    return undefined
  }
  return [...firsts]
    .sort(([a], [b]) => a - b)
    .map(([line, places]) => ({ line, witnesses: [entries.get(line) ?? [], places].flat() }))
}
