// Has `go test` write a profile of the changed packages, and turns its blocks into lines.
import { readFileSync } from "node:fs"
import { basename, dirname, join, relative, resolve } from "node:path"
import { readSettings } from "../emit.ts"
import { importPathOf } from "../go/module.ts"
import type { Variables } from "../runner.ts"
import { answerOf, FOLDER } from "../wrapped/child.ts"
import { sourceOf } from "../wrapped/source.ts"
import { COVER_FOLDER, type Sighting } from "./sightings.ts"
import { writeSightings } from "./write.ts"

/** Statements that run together. Lines and columns count from 1, and columns in bytes. */
interface Block {
  readonly startLine: number
  readonly startColumn: number
  readonly endLine: number
  readonly endColumn: number
  readonly hasRun: boolean
}

const COMMENT_OR_TEXT = /\/\/.*|\/\*[\s\S]*?\*\/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`/g
const FIRST_WORD = /\b(?!else\b)\w|["'`]/

/** By the name that the profile gives each file. A block comes once for each test binary. */
const profiledIn = (profile: string): Map<string, Array<Block>> => {
  const files = new Map<string, Map<string, Block>>()
  for (const [, name = "", place = "", count] of profile.matchAll(/^(.+):(\d+\.\d+,\d+\.\d+) \d+ (\d+)$/gm)) {
    const [startLine = 0, startColumn = 0, endLine = 0, endColumn = 0] = place.split(/[.,]/).map(Number)
    const blocks = files.get(name) ?? new Map<string, Block>()
    const hasRun = count !== "0" || blocks.get(place)?.hasRun === true
    files.set(name, blocks.set(place, { startLine, startColumn, endLine, endColumn, hasRun }))
  }
  return new Map([...files].map(([name, blocks]) => [name, [...blocks.values()]]))
}

/** Of a file that is in no test binary. The tool prints it with a table of its blocks. */
const unrunBlocks = (go: ReadonlyArray<string>, file: string, env: Variables): Array<Block> | undefined => {
  const counted = answerOf([...go, "tool", "cover", "-mode=set", file], env)
  if (counted === undefined) return undefined
  return [...counted.matchAll(/^\t\t(\d+), (\d+), (0x[\da-f]+), \/\/ \[\d+\]$/gm)].map(([, start, end, columns]) => ({
    startLine: Number(start),
    startColumn: Number(columns) & 0xffff,
    endLine: Number(end),
    endColumn: Number(columns) >>> 16,
    hasRun: false,
  }))
}

/** A line goes with the block that holds its first word. The head of a function or a case goes with the one that it opens. */
const linesIn = (file: string, blocks: ReadonlyArray<Block>): Array<{ line: number; hasRun: boolean }> =>
  readFileSync(file, "latin1")
    .replace(COMMENT_OR_TEXT, (found) => (found.startsWith("/") ? found.replace(/./g, " ") : found))
    .split("\n")
    .flatMap((text, at) => {
      const [line, column] = [at + 1, text.search(FIRST_WORD) + 1]
      const holds = ({ startLine, startColumn, endLine, endColumn }: Block): boolean =>
        (line - startLine || column - startColumn) >= 0 && (line - endLine || column - endColumn) < 0
      const block = column > 0 && (blocks.find(holds) ?? blocks.find(({ startLine }) => startLine === line))
      return block ? [{ line, hasRun: block.hasRun }] : []
    })

export interface GoCover {
  /** For `go test`, after the user's own. */
  readonly flags: ReadonlyArray<string>
  /** Call it once that has ended. */
  readonly report: () => void
}

/** `folder` is where go works. Nothing unless lines of Go were asked about. */
export const goCover = (
  go: ReadonlyArray<string>,
  folder: string,
  usersProfile: string | undefined,
  env: Variables,
): GoCover | undefined => {
  const { tree, cover = [] } = readSettings(FOLDER)
  const paths = cover.map(({ path }) => path).filter((path) => path.endsWith(".go"))
  if (paths.length === 0) return undefined
  const profile = resolve(folder, usersProfile ?? join(FOLDER, COVER_FOLDER, `${process.pid}.out`))
  const packages = new Set(paths.map((path) => `./${relative(folder, dirname(join(tree, path)))}`))
  const report = (): void => {
    const profiled = profiledIn(sourceOf(profile))
    const sightings = paths.flatMap((path): Array<Sighting> => {
      const file = join(tree, path)
      const blocks = profiled.get(`${importPathOf(dirname(file))}/${basename(file)}`) ?? profiled.get(file)
      const known = blocks ?? unrunBlocks(go, file, env)
      if (known === undefined) return []
      const lines = linesIn(file, known)
      return [
        { seen: "code", path, lines: lines.map(({ line }) => line) },
        { seen: "ran", path, lines: lines.filter(({ hasRun }) => hasRun).map(({ line }) => line) },
      ]
    })
    writeSightings(FOLDER, sightings)
  }
  return { flags: [`-coverprofile=${profile}`, `-coverpkg=${[...packages].join(",")}`], report }
}
