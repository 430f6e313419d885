import { pathToFileURL } from "node:url"
import { stripVTControlCharacters } from "node:util"
import { baselineOf, nameOf, type RelPath, under } from "../domain/path.ts"

/** A line as a terminal would show it, without colours. */
export const asShown = (raw: string): string => {
  const plain = (raw.includes("\x1b") ? stripVTControlCharacters(raw) : raw).trimEnd()
  return plain.slice(plain.lastIndexOf("\r") + 1)
}

/** Makes a line the same whichever of the two trees printed it. */
export const cleanerFor = (root: string, dest: RelPath): ((line: string) => string) => {
  const folders = [under(root, baselineOf(dest)), under(root, dest)]
  const paths = [...folders.map((folder) => pathToFileURL(folder).href), ...folders]
  const [name, baselineName] = [nameOf(dest), nameOf(baselineOf(dest))]
  return (line) => {
    if (!line.includes(name) && !line.includes("file:")) return line
    return paths
      .reduce((text, path) => text.replaceAll(`${path}/`, "").replaceAll(path, "."), line)
      .replaceAll(baselineName, () => name)
  }
}

/** What differs between two runs that failed in the same way, and what stands in for it. */
const INCIDENTAL: ReadonlyArray<readonly [RegExp, string]> = [
  [/\b(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?/g, "<time>"],
  [/ ?[([](?:\d+m ?)?\d+(?:\.\d+)? ?(?:[nµum]?s|sec|seconds?)[)\]]/g, ""],
  [
    /\b(?:\d+m)?\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|(?:milli)?seconds?|min|minutes?)\b|(?<=duration_ms:? )[\d.]+/g,
    "<duration>",
  ],
  [/(\.[A-Za-z]\w*)(?::\d+(?::\d+)?|\(\d+(?:,\d+)?\)(?= ?:))/g, "$1"],
  [/\b(line) \d+/gi, "$1"],
  [/^(?:>? ?\d+ ?\||\d+:\d+|\d+[).]|\[ ?\d+\/\d+\]) /, ""],
  [/^((?:not )?ok) \d+/, "$1"],
  [/\b(test|case) #\d+/gi, "$1"],
  [/(?<![\w/])(?:\/private)?\/(?:tmp|var\/folders)\/[^\s'"):]+/g, "<temporary>"],
  [/\b0x[0-9a-f]{6,}/g, "<address>"],
]

/** A line without its durations, times, test numbers, line numbers, temporary paths and padding. Other numbers stay. */
export const normalise = (line: string): string => {
  const tight = line.trim().replace(/\s\s+|\t/g, " ")
  return /\d|\/tmp\//.test(tight)
    ? INCIDENTAL.reduce((text, [pattern, standIn]) => text.replace(pattern, standIn), tight)
    : tight
}
