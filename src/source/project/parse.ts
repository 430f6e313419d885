// The text of a project file to its settings, or to a fault with its line and key.
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import {
  findNodeAtLocation,
  getLocation,
  getNodePath,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser"
import { ProjectFile } from "../../domain/project.ts"
import { type KeyPath, SettingFault } from "./steps.ts"

const keyText = (path: KeyPath): string =>
  path.map((part, at) => (typeof part === "number" ? `[${part}]` : at === 0 ? part : `.${part}`)).join("")

const lineAt = (text: string, offset: number): number => text.slice(0, offset).split(/\r\n?|\n/).length

/** Of two values for one key, JSON's readers take the last in silence. */
const checkNoRepeats = (text: string, node: Node): void => {
  const seen = new Set<string>()
  for (const inner of node.children ?? []) {
    const key = inner.type === "property" ? (inner.children?.[0]?.value as string) : undefined
    if (key !== undefined && seen.has(key))
      throw new Error(`line ${lineAt(text, inner.offset)}: ${keyText([...getNodePath(node), key])} is given twice.`)
    if (key !== undefined) seen.add(key)
    checkNoRepeats(text, inner)
  }
}

const complaint = ({ _tag, message }: ParseResult.ArrayFormatterIssue): string => {
  if (_tag === "Missing") return "is required"
  if (_tag === "Refinement") return message
  if (_tag === "Unexpected")
    return `is no known key. The keys there are ${message.split("expected: ")[1]?.replaceAll(" | ", ", ")}`
  const wanted = /^Expected (ReadonlyArray|\{|\w+)/.exec(message)?.[1] ?? ""
  const kinds: Record<string, string> = {
    ReadonlyArray: "a list",
    string: "a text in quotes",
    boolean: 'true, false or "full"',
  }
  return `must be ${kinds[wanted] ?? "an object"}`
}

const decode = (root: Node): ProjectFile =>
  Either.getOrThrowWith(
    ParseResult.decodeUnknownEither(ProjectFile)(getNodeValue(root), { onExcessProperty: "error" }),
    (error) => {
      const [issue] = ParseResult.ArrayFormatter.formatIssueSync(error) as [ParseResult.ArrayFormatterIssue]
      return new SettingFault(issue.path as KeyPath, complaint(issue))
    },
  )

/** The nearest thing to a key that the text has: a missing key is placed at its object. */
const offsetOf = (root: Node, path: KeyPath): number => {
  const node = findNodeAtLocation(root, [...path])
  if (node === undefined) return offsetOf(root, path.slice(0, -1))
  return node.parent?.type === "property" ? node.parent.offset : node.offset
}

/** Comments and trailing commas are allowed. A `SettingFault` from `use` gets its line too. */
export const parseProject = async <A>(text: string, use: (file: ProjectFile) => Promise<A>): Promise<A> => {
  const errors: Array<ParseError> = []
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true })
  const [error] = errors
  if (error !== undefined) {
    const what = printParseErrorCode(error.error)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase()
    const key = keyText(getLocation(text, error.offset).path.filter((part) => part !== ""))
    throw new Error(`line ${lineAt(text, error.offset)}: this is not JSON${key && ` (near ${key})`}: ${what}.`)
  }
  if (root === undefined) return use({})
  checkNoRepeats(text, root)
  try {
    return await use(decode(root))
  } catch (cause) {
    if (!(cause instanceof SettingFault)) throw cause
    throw new Error(
      `line ${lineAt(text, offsetOf(root, cause.path))}: ${keyText(cause.path) || "the file"} ${cause.message}.`,
    )
  }
}
