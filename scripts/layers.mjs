// Checks what Biome cannot say briefly: which way imports point, and what each layer may not use.
import { readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"

/** A folder of src/ imports only from itself and from the rows below its own. */
const LAYERS = [
  ["front"],
  ["ops"],
  ["verdict"],
  ["source"],
  ["git", "box"],
  ["agent"],
  ["runners"],
  ["fs", "wire"],
  ["ecosystems"],
  ["domain"],
]

/** Where, what may not be imported there, and why. */
const BANNED_IMPORTS = [
  [/./, /^(effect|@effect\/[^/]+)$/, "Import by subpath: a package's index slows start-up."],
  [/^ops$/, /^(node:)?(fs|child_process)\b|^src\/wire\//, "An operation works through the services."],
  [
    /^(verdict|ecosystems|domain)$/,
    /^node:(fs|child_process|https?|net|tls|os)\b|^@effect\/platform/,
    "This layer does no I/O.",
  ],
  [/^verdict$/, /^src\/(source|git|box|agent|fs)\//, "This layer does no I/O."],
  [
    /^(agent|wire|runners)$/,
    /^(effect\/(?!Micro$)|@effect\/)/,
    "The agent must start fast, so it has only effect/Micro.",
  ],
]

/** Where, what may not be written there, and why. */
const BANNED_CODE = [
  [/^(ops|verdict|source|git|box|domain)$/, /\bprocess\.(env|cwd)\b|"node:process"/, "Use Caller or Config."],
  [/^(verdict|ecosystems|domain)$/, /\b(process\.std(in|out|err)|console\.\w+\(|fetch\()/, "This layer does no I/O."],
]

const IMPORT = /(?:^(?:import|export|\}).* from |^import |\bimport\()"([^"]+)"/g
const COMMENT = /^\s*(\/\/|\/?\*)/

const layerOf = (path) => path.split("/")[1]
const rowOf = (layer) => LAYERS.findIndex((row) => row.includes(layer))

const broken = (rules, layer, text) =>
  rules
    .filter(([where, what]) => where.test(layer) && what.test(text))
    .map(([, what, why]) => [what.exec(text)[0], why])

const faultsIn = (file, line) => {
  const layer = layerOf(file)
  const faults = broken(BANNED_CODE, layer, line)
  for (const [, name] of line.matchAll(IMPORT)) {
    const target = name.startsWith(".") ? join(dirname(file), name) : name
    if (target.startsWith("src/") && layerOf(target) !== layer && rowOf(layerOf(target)) <= rowOf(layer))
      faults.push([target, `${layer} may not import from ${layerOf(target)}.`])
    else faults.push(...broken(BANNED_IMPORTS, layer, target).map(([, why]) => [target, why]))
  }
  return faults
}

const faultsOf = (file) => {
  if (rowOf(layerOf(file)) < 0) return [`${file}: It is in none of the layers.`]
  return readFileSync(file, "utf8")
    .split("\n")
    .flatMap((line, index) =>
      COMMENT.test(line) ? [] : faultsIn(file, line).map(([what, why]) => `${file}:${index + 1}: ${what}: ${why}`),
    )
}

const importsOf = (file) =>
  readFileSync(file, "utf8")
    .split("\n")
    .flatMap((line) => (COMMENT.test(line) ? [] : [...line.matchAll(IMPORT)]))
    .flatMap(([, name]) => (name.startsWith(".") ? join(dirname(file), name) : []))

/** Biome sees only the circles that are there at run time. One of types alone is as hard to read. */
const circlesAmong = (sources) => {
  const unvisited = new Set(sources)
  const circlesFrom = (file, way) => {
    if (way.includes(file))
      return [`${file}: A circle of imports: ${[...way.slice(way.indexOf(file) + 1), file].join(" → ")}`]
    return unvisited.delete(file)
      ? [...new Set(importsOf(file))].flatMap((next) => circlesFrom(next, [...way, file]))
      : []
  }
  return sources.flatMap((file) => circlesFrom(file, []))
}

const files = readdirSync("src", { recursive: true }).filter((name) => name.endsWith(".ts"))
const sources = files.sort().map((name) => `src/${name}`)
const faults = [...sources.flatMap(faultsOf), ...circlesAmong(sources)]
for (const fault of faults) console.error(fault)
process.exitCode = faults.length > 0 ? 1 : 0
