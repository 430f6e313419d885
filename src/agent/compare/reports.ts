// Finds the JUnit reports that a command wrote. Asking a runner to write one would change, and can break, the command.
import { closeSync, createReadStream, openSync, readdirSync, readSync } from "node:fs"
import { posix } from "node:path"
import { excluderOf } from "../../domain/glob.ts"
import { MOST_REPORT_BYTES, MOST_REPORTS } from "../../domain/limits.ts"
import { child, nameOf, type RelPath, relativeTo, STATE_FOLDER, TOP, under } from "../../domain/path.ts"
import { Slices } from "../../domain/slices.ts"
import { lstatIfPresent, quietly } from "../../fs/disk.ts"
import type { Message } from "../../wire/fields.ts"
import type { FindReports } from "../../wire/report-messages.ts"
import type { Agent } from "../context.ts"
import { realPlace } from "../place.ts"
import { globPattern } from "./project.ts"

const MOST_FOLDERS = 100_000
const HEAD_BYTES = 4096

/** They are large, and no runner reports into them. */
const PASSED_OVER: ReadonlySet<string> = new Set([".git", "node_modules", "site-packages", "__pycache__", STATE_FOLDER])
const ROOT_ELEMENT = /<(?![?!])([\w:-]+)[\s/>]/
const REPORT_NAME = /junit|xunit|^TEST-|report|result|rspec/i

const headOf = (file: string): string => {
  const descriptor = openSync(file, "r")
  const head = Buffer.alloc(HEAD_BYTES)
  try {
    return head.toString("utf8", 0, readSync(descriptor, head))
  } finally {
    closeSync(descriptor)
  }
}

/** A runner that died may have left only the start of one, which must not pass for no report at all. */
const isReport = (file: string, hasReportName: boolean): boolean => {
  const root = ROOT_ELEMENT.exec((quietly(() => headOf(file)) ?? "").replace(/<!--.*?-->/gs, ""))?.[1]
  return root === undefined ? hasReportName : root === "testsuite" || root === "testsuites"
}

/** The files that `isWanted` takes, by name within each folder. Links are not followed. */
const filesIn = async (
  top: string,
  isWanted: (path: RelPath) => boolean,
  slices: Slices,
): Promise<{ readonly paths: Array<RelPath>; readonly isCut: boolean }> => {
  const [folders, paths]: [Array<RelPath>, Array<RelPath>] = [[TOP], []]
  for (const [visited, folder] of folders.entries()) {
    if (visited === MOST_FOLDERS) return { paths, isCut: true }
    for (const found of quietly(() => readdirSync(under(top, folder), { withFileTypes: true })) ?? []) {
      const path = child(folder, found.name)
      if (found.isDirectory() && !PASSED_OVER.has(found.name)) folders.push(path)
      else if (found.isFile() && isWanted(path)) paths.push(path)
    }
    if (slices.isOver()) await slices.pause()
  }
  return { paths, isCut: false }
}

/** A name counts at any depth below `cwd`, and a folder stands for the files in it. */
const matcherFor = (cwd: RelPath, glob: string): ((path: RelPath) => boolean) => {
  const whole = posix.join(cwd, glob.includes("/") ? glob : `**/${glob}`)
  return excluderOf([{ regex: globPattern(whole).source, isPath: true }])
}

export const findReports = async (agent: Agent, request: Message<typeof FindReports>): Promise<void> => {
  const { root, channel } = agent
  const { named, sinceMs } = request
  const tree = realPlace(root, request.tree, "cwd")
  const top = under(root, tree)
  const isCandidate = named
    ? matcherFor(relativeTo(tree, realPlace(root, named.cwd, "cwd")), named.glob)
    : (path: RelPath) => path.endsWith(".xml")

  const sizes = new Map<RelPath, number>()
  const isWanted = (path: RelPath): boolean => {
    const stats = isCandidate(path) ? quietly(() => lstatIfPresent(under(top, path))) : undefined
    // A copy or a move of an old report has only a new ctime, and a file from the future only a new mtime.
    if (stats === undefined || Math.min(stats.mtimeMs, stats.ctimeMs) < sinceMs) return false
    sizes.set(path, stats.size)
    return isReport(under(top, path), named ? path.endsWith(".xml") : REPORT_NAME.test(nameOf(path)))
  }
  const found = await filesIn(top, isWanted, new Slices(channel.ended, agent.beat))

  let count = 0
  let room = MOST_REPORT_BYTES
  for (const path of found.paths.sort().slice(0, MOST_REPORTS)) {
    const size = sizes.get(path) ?? 0
    if (size > room) continue
    ;[count, room] = [count + 1, room - size]
    await channel.send({ type: "report", path })
    if (size > 0)
      for await (const bytes of createReadStream(under(top, path), { end: size - 1 }))
        await channel.send({ type: "data" }, bytes)
  }
  await channel.send({ type: "reportsSent", isCut: found.isCut || count < found.paths.length })
}
