import { stripVTControlCharacters } from "node:util"
import { printable } from "../../domain/text.ts"

type Paint = (text: string) => string

export interface Style extends Readonly<Record<"bold" | "dim" | "good" | "bad" | "warn", Paint>> {
  /** The terminal's width. Text for a pipe or a file has none. */
  readonly columns: number | undefined
}

export const styleOf = (isColoured: boolean, columns: number | undefined): Style => {
  const paint =
    (on: number, off: number): Paint =>
    (text) =>
      isColoured ? `\x1b[${on}m${text}\x1b[${off}m` : text
  return {
    columns,
    bold: paint(1, 22),
    dim: paint(2, 22),
    bad: paint(31, 39),
    good: paint(32, 39),
    warn: paint(33, 39),
  }
}

/** Breaks a line between words. A word that is wider than `width` stays whole. */
export const wrapped = (line: string, width: number): Array<string> =>
  line.match(new RegExp(`\\S.{0,${width - 1}}(?= |$)|\\S+`, "g")) ?? []

const NARROWEST = 40

/** A command that ends a sentence, to be run as printed. */
const HINT = /(?<=:) (boxsync (?:sync|exec|pull|box) .*)/

/** On a terminal, prose is wrapped, and a hint gets an unbroken line of its own, so that it can be copied. */
const laidOut = (line: string, style: Style): Array<string> => {
  if (style.columns === undefined) return [line]
  const [prose = "", hint] = line.split(HINT)
  const indent = /^ */.exec(prose)?.[0] ?? ""
  const lines = wrapped(prose, Math.max(NARROWEST, style.columns - indent.length - 2)).map((part) => indent + part)
  return hint === undefined ? lines : [...lines, `  ${style.bold(hint)}`]
}

/**
 * A message of several lines, after a label. All but the first are indented, so that none can pass for one of
 * boxsync's own.
 */
export const paragraph = (label: string, text: string, style: Style): string => {
  // Wrap with a stand-in as wide as the label, since the label's colour codes would count as text.
  const room = "#".repeat(stripVTControlCharacters(label).length)
  const lines = `${room} ${text}`.trimEnd().split(/\r?\n/)
  return (
    label +
    lines
      .flatMap((line) => laidOut(printable(line), style))
      .join("\n  ")
      .slice(room.length)
  )
}
