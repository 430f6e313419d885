// Finds the lines that were asked about in a script that V8 has compiled, through its source map if it has one.
import * as fs from "node:fs"
import type { Debugger } from "node:inspector"
import { fileURLToPath, pathToFileURL } from "node:url"
import { AnyMap, allGeneratedPositionsFor, type TraceMap } from "@jridgewell/trace-mapping"
import type { CoverFile, Position } from "./sightings.ts"

const { existsSync, readFileSync } = fs

/** Jest before 30 puts this before a module's first line, and does not tell V8. */
const JEST_WRAPPER = /^\(\{"Object\.<anonymous>":function\([^)]*\)\{/

/** Lines of a file, each with the offset of its code in a script. One that the compiler dropped has none. */
export interface Located {
  readonly path: string
  readonly lines: ReadonlyArray<{ readonly line: number; readonly offset: number | undefined }>
}

export interface Script extends Debugger.ScriptParsedEventDataType {
  /** Absolute. */
  readonly file: string
  readonly source: () => string
}

export const fileAt = (url: string): string => (url.startsWith("file:") ? fileURLToPath(url) : url.replace(/\?.*/, ""))

const offsetsIn = (text: string): ((position: Position) => number) => {
  const starts = [0, ...Array.from(text.matchAll(/\r\n|[\n\r\u2028\u2029]/g), (end) => end.index + end[0].length)]
  return ({ line, column }) => (starts[line - 1] ?? Number.NaN) + column
}

const mapOf = ({ file, sourceMapURL }: Script): TraceMap | undefined => {
  if (!sourceMapURL) return undefined
  const own = pathToFileURL(file)
  const inline = /^data:[^,]*;base64,(.*)/.exec(sourceMapURL)?.[1]
  if (inline !== undefined) return new AnyMap(Buffer.from(inline, "base64").toString(), own.href)
  const beside = new URL(sourceMapURL, own)
  return existsSync(beside) ? new AnyMap(readFileSync(beside, "utf8"), beside.href) : undefined
}

const throughMap = (script: Script, map: TraceMap, source: string, { path, spots = [] }: CoverFile): Located => {
  const text = script.source()
  const offsetOf = offsetsIn(text)
  const wrapper = Math.max(-script.startColumn, JEST_WRAPPER.exec(text)?.[0].length ?? 0)
  const offsetsOf = (witness: Position): Array<number> =>
    allGeneratedPositionsFor(map, { source, ...witness }).map(
      (found) => offsetOf(found as Position) + (found.line === 1 ? wrapper : 0),
    )
  // A comment at the end of a line may be given the place of the last word too, so the first counts.
  const lines = spots.map(({ line, witnesses }) => ({ line, offset: witnesses.flatMap(offsetsOf)[0] }))
  return { path, lines }
}

/** The script may have a wrapper around the file's text, or blanks in place of its types. */
const asWritten = (script: Script, { path, spots = [] }: CoverFile): Located | undefined => {
  const written = readFileSync(script.file, "utf8").replace(/^\ufeff/, "")
  const text = script.source()
  const start = Math.max(0, text.indexOf(written))
  const offsetOf = offsetsIn(written)
  const offsetsOf = (witness: Position): Array<number> => {
    const offset = offsetOf(witness)
    return text[start + offset] === written[offset] ? [start + offset] : []
  }
  const lines = spots.map(({ line, witnesses }) => ({ line, offset: witnesses.flatMap(offsetsOf)[0] }))
  return lines.every(({ offset }) => offset !== undefined) ? { path, lines } : undefined
}

/** `asked` goes by absolute paths. Nothing if it cannot be told what the script was made of. */
export const locate = (script: Script, asked: ReadonlyMap<string, CoverFile>): Array<Located> | undefined => {
  const map = mapOf(script)
  const own = asked.get(script.file)
  if (map === undefined) {
    const located = own && asWritten(script, own)
    return located && [located]
  }
  const sources = map.resolvedSources
  const found = sources.flatMap((source) => {
    const file = asked.get(fileAt(source))
    return file ? [throughMap(script, map, source, file)] : []
  })
  if (found.length > 0) return found
  // Some tools name the one source as a server would.
  if (own && sources.length === 1) return [throughMap(script, map, sources[0] as string, own)]
  return sources.some((source) => existsSync(fileAt(source))) ? [] : undefined
}
