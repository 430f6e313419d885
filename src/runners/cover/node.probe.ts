// Has V8 count what runs in this process or thread, and in all that it starts.
import inspector, { type Profiler } from "node:inspector"
import { syncBuiltinESMExports } from "node:module"
import { dirname } from "node:path"
import { readSettings } from "../emit.ts"
import { INSIDE_TEST_VARIABLE } from "../settings.ts"
import { beforeEnding } from "./endings.ts"
import { fileAt, type Located, locate } from "./script.ts"
import type { Sighting } from "./sightings.ts"
import { writeSightings } from "./write.ts"

const folder = dirname(__dirname)
const { tree, cover = [] } = readSettings(folder)
const asked = new Map(cover.filter(({ spots }) => spots).map((file) => [`${tree}/${file.path}`, file]))
const holder = `${process.pid}-${Math.random()}`

/** By the ids of scripts. */
const located = new Map<string, ReadonlyArray<Located>>()
const session = new inspector.Session()
const post = session.post.bind(session)

/** No trouble here may reach the tests. A holder that is never released tells of it. */
const safely = (work: () => void): void => {
  try {
    work()
  } catch {}
}

/** A session with its own thread answers at once. */
const ask = <Answer>(method: string, parameters: object = {}): Answer => {
  let answer: unknown
  post(method, parameters, (_, result) => {
    answer = result
  })
  return answer as Answer
}

const noteScript = (parsed: inspector.Debugger.ScriptParsedEventDataType): void => {
  const { url, scriptId } = parsed
  const file = fileAt(url)
  if (!file.startsWith(`${tree}/`) || file.includes("/node_modules/", tree.length)) return
  const source = (): string => ask<{ scriptSource: string }>("Debugger.getScriptSource", { scriptId }).scriptSource
  let found = undefined as Array<Located> | undefined
  safely(() => {
    found = locate({ ...parsed, file, source }, asked)
  })
  writeSightings(folder, [{ seen: "script", path: file.slice(tree.length + 1), isOpaque: found === undefined }])
  if (found?.length) {
    located.set(scriptId, found)
    writeSightings(folder, [{ seen: "holding", holder }])
  }
}

const linesRun = ({ scriptId, functions }: Profiler.ScriptCoverage): Array<Sighting> => {
  // Ranges nest, so the last that holds an offset is the innermost.
  const ranges = functions
    .flatMap((each) => each.ranges)
    .sort((a, b) => a.startOffset - b.startOffset || b.endOffset - a.endOffset)
    .reverse()
  const hasRun = (offset: number): boolean =>
    (ranges.find(({ startOffset, endOffset }) => startOffset <= offset && offset < endOffset)?.count ?? 0) > 0
  return (located.get(scriptId) ?? []).map(({ path, lines }) => ({
    seen: "ran",
    path,
    lines: lines.filter(({ offset }) => offset !== undefined && hasRun(offset)).map(({ line }) => line),
  }))
}

const keep = ({ result }: Profiler.TakePreciseCoverageReturnType, ...more: ReadonlyArray<Sighting>): void =>
  writeSightings(folder, [...result.filter(({ scriptId }) => located.has(scriptId)).flatMap(linesRun), ...more])

const save = (): void => {
  if (located.size > 0) safely(() => keep(ask("Profiler.takePreciseCoverage"), { seen: "released", holder }))
}

/** V8 has one set of counts, which starts anew whenever the project's own coverage tool takes it. */
const shareCounts = (): void => {
  const prototype = inspector.Session.prototype as { post(method: string, ...rest: Array<unknown>): void }
  const usual = prototype.post
  prototype.post = function (method, ...rest) {
    const done = rest[rest.length - 1]
    const isStop = method === "Profiler.stopPreciseCoverage" || method === "Profiler.disable"
    if (isStop) return typeof done === "function" ? done(null, {}) : undefined
    if (method === "Profiler.startPreciseCoverage") save()
    if (method === "Profiler.takePreciseCoverage" && typeof done === "function")
      rest[rest.length - 1] = (error: unknown, taken: Profiler.TakePreciseCoverageReturnType) => {
        safely(() => keep(taken))
        done(error, taken)
      }
    usual.call(this, method, ...rest)
  }
}

/** From version 5, Vitest gives a module its source map only if a debugger seems to listen. */
const askVitestForMaps = (): void => {
  const { url } = inspector
  inspector.url = () => url() ?? "boxsync"
  syncBuiltinESMExports()
}

safely(() => {
  if (asked.size === 0) return
  const flag = `--require=${__filename}`
  const { NODE_OPTIONS: options = "", VITEST } = process.env
  // Before the project's own preloads, which may load its code.
  if (!options.includes(flag)) process.env.NODE_OPTIONS = `${flag} ${options}`.trim()
  session.connect()
  ask("Profiler.enable")
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true })
  session.on("Debugger.scriptParsed", ({ params }) => safely(() => noteScript(params)))
  ask("Debugger.enable")
  ask("Debugger.setSkipAllPauses", { skip: true })
  shareCounts()
  // Only in its workers. Other runners refuse to be debugged in CI.
  if (VITEST && process.env[INSIDE_TEST_VARIABLE] !== undefined) askVitestForMaps()
  beforeEnding(save)
})
