// Gives a tree the tools that its own files ask for. Each download has a folder in `.boxsync/tools`, which counts once
// its `tool.json` is written, so one that was cut short is never used.
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, utimesSync } from "node:fs"
import { homedir } from "node:os"
import * as v from "valibot"
import { STATE_FOLDER } from "../../domain/path.ts"
import { messageOf, shellLine } from "../../domain/text.ts"
import { isNeededBy, type PlacedWish, programOf, wantedTools } from "../../ecosystems/tools.ts"
import { isGranted, type ToolWish, versionIn } from "../../ecosystems/wishes.ts"
import { keyOf, lstatIfPresent, quietly, readTextIfPresent, removeAll, writeWhole } from "../../fs/disk.ts"
import type { Message } from "../../wire/fields.ts"
import type { ToolDone } from "../../wire/prepare-messages.ts"
import type { Agent } from "../context.ts"
import { findProgram } from "../exec/environment.ts"
import { holding } from "./client.ts"
import { fromNpm, MISE_VERSION, packageOf, type Source, sourcesOf } from "./downloads.ts"
import { askVersion, type ProgramPlace, programOn, versionOf } from "./programs.ts"
import type { StepTree } from "./tree.ts"
import type { AddedVariables } from "./variables.ts"

const MOST_DOWNLOADS = 30
/** Where another version can do, a download that has failed is not tried again for this long. */
const PAUSE_MS = 5 * 60_000

/** Its file's time is that of the tool's last use. */
const Stored = v.object({ version: v.literal(1), toolVersion: v.string(), bin: v.string() })
type Tool = Omit<v.InferOutput<typeof Stored>, "version">

export interface ToolsOrder {
  readonly agent: Agent
  readonly tree: StepTree
  readonly added: AddedVariables
  readonly env: Array<[string, string]>
  /** The steps and commands that are to run. */
  readonly lines: ReadonlyArray<string>
  /** Download nothing. */
  readonly isPlan: boolean
}

const toolsFolder = (root: string): string => `${root}/${STATE_FOLDER}/tools`

const readTool = (folder: string, program: string): Tool | undefined =>
  quietly(() => {
    const tool = v.parse(Stored, JSON.parse(readFileSync(`${folder}/tool.json`, "utf8")))
    quietly(() => utimesSync(`${folder}/tool.json`, new Date(), new Date()))
    return existsSync(`${tool.bin}/${program}`) ? tool : undefined
  })

const dropOldest = (root: string): void => {
  const folders = readdirSync(toolsFolder(root)).map((name) => `${toolsFolder(root)}/${name}`)
  const usedAt = (folder: string): number => (lstatIfPresent(`${folder}/tool.json`) ?? lstatSync(folder)).mtimeMs
  const downloads = folders.filter((folder) => /-[0-9a-f]{20}$/.test(folder))
  for (const folder of downloads.sort((a, b) => usedAt(b) - usedAt(a)).slice(MOST_DOWNLOADS)) removeAll(folder)
}

/** One program at one version, and the ways to get it. */
interface Fetch {
  readonly program: string
  readonly spec: string
  readonly folder: string
  readonly sources: ReadonlyArray<Source>
  readonly isRight: (version: string) => boolean
}

const folderOf = (root: string, program: string, ...what: ReadonlyArray<unknown>): string =>
  `${toolsFolder(root)}/${program}-${keyOf(process.platform, process.arch, ...what)}`

const fetchFrom = async (agent: Agent, fetch: Fetch, env: ProgramPlace["env"], source: Source): Promise<Tool> => {
  const { program, folder, isRight } = fetch
  removeAll(folder)
  mkdirSync(folder, { recursive: true })
  for (const bin of await source({ folder, env, signal: agent.channel.ended })) {
    // Some programs write to the home folder whatever they are asked.
    const toolVersion = versionIn((await askVersion(`${bin}/${program}`, folder, { ...env, HOME: folder })) ?? "")
    if (toolVersion === undefined || !isRight(toolVersion)) continue
    writeWhole(`${folder}/tool.json`, JSON.stringify({ version: 1, toolVersion, bin }))
    quietly(() => dropOldest(agent.root))
    return { toolVersion, bin }
  }
  throw new Error("what was downloaded does not run on this box, or has another version")
}

/** Trees that ask at once share one download. It rejects as the last source did. */
const download = (agent: Agent, fetch: Fetch, env: ProgramPlace["env"]): Promise<Tool> => {
  const { program, spec, folder, sources } = fetch
  const cmd = `${program} ${spec}`
  return holding(agent, cmd, `${folder}.lock`, async () => {
    let fault: unknown
    const there = readTool(folder, program)
    if (there !== undefined) return there
    await agent.channel.send({ type: "stepBusy", cmd, doing: "downloading" })
    for (const source of sources) {
      try {
        return await fetchFrom(agent, fetch, env, source)
      } catch (cause) {
        fault = cause
      }
    }
    removeAll(folder)
    throw fault
  })
}

const findMise = async (agent: Agent, env: ProgramPlace["env"]): Promise<string> => {
  const own = findProgram("mise", env.PATH, "/")
  if (own !== undefined) return own
  const folder = folderOf(agent.root, "mise", MISE_VERSION)
  const sources = [fromNpm(`@jdxcode/mise-${process.platform}-${process.arch}`, MISE_VERSION)]
  const fetch = { program: "mise", spec: MISE_VERSION, folder, sources, isRight: () => true }
  return `${(await download(agent, fetch, env)).bin}/mise`
}

/** Where the box's version managers have what the user has installed with them, counted from home. `*` is a version. */
const MANAGED_FOLDERS: Readonly<Record<string, ReadonlyArray<string>>> = {
  node: [
    ...[".nvm/versions/node/*/bin", ".local/share/fnm/node-versions/*/installation/bin", ".nodenv/versions/*/bin"],
    ...[".volta/tools/image/node/*/bin", ".asdf/installs/nodejs/*/bin", ".local/share/mise/installs/node/*/bin"],
  ],
  python: [".pyenv/versions/*/bin", ".asdf/installs/python/*/bin", ".local/share/mise/installs/python/*/bin"],
  go: [".asdf/installs/golang/*/go/bin", ".local/share/mise/installs/go/*/bin"],
}

const managedTool = (wish: ToolWish): Tool | undefined =>
  (MANAGED_FOLDERS[wish.name] ?? [])
    .flatMap((pattern) => {
      const [outer = "", inner] = `${quietly(homedir)}/${pattern}`.split("/*/")
      const names = (quietly(() => readdirSync(outer)) ?? []).filter((name) => /^v?\d+\.\d+\.\d+$/.test(name))
      return names.map((name) => ({ toolVersion: name.replace("v", ""), bin: `${outer}/${name}/${inner}` }))
    })
    .sort((a, b) => b.toolVersion.localeCompare(a.toolVersion, "en", { numeric: true }))
    .find(({ toolVersion, bin }) => isGranted(wish, toolVersion) && existsSync(`${bin}/${programOf(wish.name)}`))

const cureFor = (wish: ToolWish): string => {
  const { name, spec } = wish
  const onNpm = packageOf(wish)
  if (onNpm !== undefined) return shellLine(["npm", "install", "-g", `${onNpm}@${spec}`])
  return shellLine(
    name === "rust" ? ["rustup", "toolchain", "install", spec] : ["mise", "use", "-g", `${name}@${spec}`],
  )
}

type Outcome = Omit<Message<typeof ToolDone>, "type" | "name" | "wanted">

const provide = async (order: ToolsOrder, wish: PlacedWish): Promise<Outcome> => {
  const { agent, tree, added } = order
  const { root } = agent
  const { name, spec, dir } = wish
  const program = programOf(name)
  const env = { PATH: added.searchPath, ...Object.fromEntries(added.over(order.env)) }
  const place = { root, tree, dir, env }
  const use = ({ toolVersion, bin }: Tool, state: Outcome["state"]): Outcome => {
    added.addTool(bin)
    return { state, version: toolVersion }
  }
  const folder = folderOf(root, program, spec, wish.sha512)
  const stored = readTool(folder, program)
  // The box's own goes first, unless only one version is right.
  if (stored?.toolVersion === wish.range && stored !== undefined) return use(stored, "found")
  const file = programOn(program, place)
  const version = file && versionIn((await versionOf(file, place)) ?? "")
  if (version !== undefined && isGranted(wish, version)) return { state: "found", version }
  const present = managedTool(wish) ?? (stored && isGranted(wish, stored.toolVersion) ? stored : undefined)
  if (present !== undefined) return use(present, "found")

  const isFatal = isNeededBy(name, order.lines) && (version === undefined || wish.isStrict === true)
  const missing = (reason: string): Outcome => ({
    state: "missing",
    version,
    lack: { reason, isFatal, cure: cureFor(wish) },
  })
  if (order.isPlan) return missing("it has not been downloaded yet")
  const failure = `${folder}/failed-${keyOf(env)}`
  if (!isFatal && Date.now() - (lstatIfPresent(failure)?.mtimeMs ?? 0) < PAUSE_MS)
    return missing(readTextIfPresent(failure) ?? "")
  const sources = sourcesOf(wish, env.PATH, () => findMise(agent, env))
  const isRight = (got: string): boolean => isGranted(wish, got)
  try {
    if (stored !== undefined) removeAll(`${folder}/tool.json`)
    return use(await download(agent, { program, spec, folder, sources, isRight }, env), "installed")
  } catch (cause) {
    agent.channel.ended.throwIfAborted()
    quietly(() => writeWhole(failure, messageOf(cause)))
    return missing(messageOf(cause))
  }
}

/** Tells whether the tree has what it cannot do without. */
export const provideTools = async (order: ToolsOrder): Promise<boolean> => {
  for (const wish of wantedTools(order.tree.manifests(), order.lines)) {
    const outcome = await provide(order, wish)
    await order.agent.channel.send({ type: "toolDone", name: wish.name, wanted: wish.wanted, ...outcome })
    if (outcome.lack?.isFatal && !order.isPlan) return false
  }
  return true
}
