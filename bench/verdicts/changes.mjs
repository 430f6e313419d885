// Seeded changes to a project's source: a few comments, and perhaps one slip among them.
import { createHash } from "node:crypto"

const SLIPS = [
  [/ ===? /, (text) => text.replace("=", "!")],
  [/ !==? /, (text) => text.replace("!", "=")],
  [/ [<>] /, (text) => (text.includes("<") ? " > " : " < ")],
  [/ [+-] /, (text) => (text.includes("+") ? " - " : " + ")],
  [/ && /, () => " || "],
  [/ \|\| /, () => " && "],
  [/ and /, () => " or "],
  [/\bif not /, () => "if "],
  [/\b(?:true|false)\b/, (text) => String(text !== "true")],
  [/\b(?:True|False)\b/, (text) => (text === "True" ? "False" : "True")],
  [/(?<![\w.])\d+(?![\w.])/, (text) => String(Number(text) + 1)],
]

/** Lines that are not code, as far as their start tells. */
const PROSE = /^\s*(?:\/\/|#|\*|>>>|\.\.\.|[A-Z][a-z]* [a-z]+ [a-z]+)/

const diceFor = (seed) => {
  let throws = 0
  const below = (bound) => createHash("sha1").update(`${seed} ${throws++}`).digest().readUInt32BE() % bound
  return { below, pick: (items) => items[below(items.length)] }
}

/** `sources` maps paths to their lines. Gives the edited files' texts, and the slip's file and new line. */
export const makeChange = (seed, sources, comment, hasSlip) => {
  const { below, pick } = diceFor(seed)
  const places = [...sources].flatMap(([path, lines]) => lines.map((line, at) => ({ path, line, at })))
  const edits = []
  const isFree = ({ path, at }) => edits.every((edit) => edit.path !== path || Math.abs(edit.at - at) > 2)
  if (hasSlip) {
    const slips = places
      .filter(({ line }) => !PROSE.test(line))
      .flatMap((place) =>
        SLIPS.flatMap(([from, to]) => (from.test(place.line) ? { ...place, text: place.line.replace(from, to) } : [])),
      )
    edits.push(pick(slips))
  }
  for (let left = 3 + below(6); left > 0; left--) {
    const place = pick(places.filter((one) => isFree(one) && !sources.get(one.path)[one.at - 1]?.endsWith("\\")))
    edits.push({ ...place, text: `${comment} Note ${seed}.${left}\n${place.line}` })
  }
  const textOf = (path) =>
    sources
      .get(path)
      .map((line, at) => edits.find((edit) => edit.path === path && edit.at === at)?.text ?? line)
      .join("\n")
  return { files: new Map(edits.map(({ path }) => [path, textOf(path)])), slip: hasSlip ? edits[0] : undefined }
}
