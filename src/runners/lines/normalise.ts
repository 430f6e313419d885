import { pathToFileURL } from "node:url"
import { nameOf, type RelPath, under } from "../../domain/path.ts"

/** Makes a line the same whichever of these trees printed it. The first is the user's. */
export const cleanerFor = (root: string, trees: readonly [RelPath, ...Array<RelPath>]): ((line: string) => string) => {
  const longestFirst = [...trees].sort((a, b) => b.length - a.length)
  const folders = longestFirst.map((tree) => under(root, tree))
  const paths = [...new Set([...folders.map((folder) => pathToFileURL(folder).href), ...folders])]
  const [name = "", ...otherNames] = trees.map(nameOf)
  const marks = [name, ...otherNames, "file:"]
  return (line) => {
    if (!marks.some((mark) => line.includes(mark))) return line
    const relative = paths.reduce((text, path) => text.replaceAll(`${path}/`, "").replaceAll(path, "."), line)
    return otherNames.reduce((text, other) => text.replaceAll(other, () => name), relative)
  }
}

type Masks = ReadonlyArray<readonly [pattern: RegExp, standIn: string]>

const masked = (text: string, masks: Masks): string =>
  masks.reduce((rest, [pattern, standIn]) => rest.replace(pattern, standIn), text)

/** Values that a machine makes anew for each run. */
const GENERATED: Masks = [
  [/(?<![\w/])(?:\/private)?\/(?:tmp|var\/folders)\/[^\s'"):\]]+/g, "<temporary>"],
  [/\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/gi, "<uuid>"],
  [/\b0x[0-9a-f]{6,}|(?<=[A-Z][\w$]{0,80};?)@[0-9a-f]{6,8}\b/g, "<address>"],
  [/\b(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[.,]\d+Z?|(?<![\d.])1[7-9]\d{8}(?:\d{3})?(?:\.\d+)?(?!\d)/g, "<time>"],
  [/(localhost:|127\.0\.0\.1:|\[::1?\]:|\bport[ =:]*)[3-6]\d{4}\b/gi, "$1<port>"],
  [/(\bpid[ =:]*|\(node:)\d+/gi, "$1<pid>"],
  [/\b\d+\.\d{2,} ?[nµum]?s\b/g, "<duration>"],
]

/** Values that are usually measured, though a person may have typed them. */
const MEASURED: Masks = [
  [/\b(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\dZ?/g, "<time>"],
  [
    /\b(?:\d+m ?)?\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|(?:milli)?seconds?|min|minutes?)\b|(?<=duration_ms:? )[\d.]+/g,
    "<duration>",
  ],
  [/ ?[([](?:\d+m ?)?<duration>[)\]]/g, ""],
]

/** Where something stands in a file or a list. */
const POSITIONS: Masks = [
  [/(\.[A-Za-z]\w*)(?::\d+(?::\d+)?|\(\d+(?:,\d+)?\)(?= ?:))/g, "$1"],
  [/\b(line) \d+/gi, "$1"],
  [/^(?:>? ?\d+ ?\||\d+:\d+|\d+[).]|\[ ?\d+\/\d+\]) /, ""],
  [/^((?:not )?ok) \d+/, "$1"],
  [/\b(test|case) #\d+/gi, "$1"],
]

const MAY_VARY = /\d|\/tmp\//

export const withoutGenerated = (name: string): string => (MAY_VARY.test(name) ? masked(name, GENERATED) : name)

export const withoutMeasured = (name: string): string =>
  MAY_VARY.test(name) ? masked(masked(name, GENERATED), MEASURED) : name

/** Any word with a digit in it may be a seed or a random id. */
export const withoutNumbers = (name: string): string =>
  withoutMeasured(name).replace(/[a-z\d]+(?:\.\d+)?/gi, (word) => (/\d/.test(word) ? "#" : word))

/** A line without its durations, times, test numbers, line numbers, temporary paths and padding. Other numbers stay. */
export const normalise = (line: string): string => {
  const tight = line.trim().replace(/\s\s+|\t/g, " ")
  return MAY_VARY.test(tight) ? masked(withoutMeasured(tight), POSITIONS) : tight
}
