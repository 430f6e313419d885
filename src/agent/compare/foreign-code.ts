// Ways in which a command runs the project's code from somewhere other than its own tree.

import { readdirSync, realpathSync } from "node:fs"
import { posix } from "node:path"
import * as v from "valibot"
import { NODE_MODULES } from "../../ecosystems/node/lockfiles.ts"
import { quietly } from "../../fs/disk.ts"
import { askForJson, type Variables } from "./ask.ts"
import { smallText, upwardFrom } from "./project.ts"
import type { PlacedStep } from "./steps.ts"

/** Absolute folders. */
export interface TreePlaces {
  readonly tree: string
  readonly cwd: string
  readonly other: string | undefined
}

// Prints [name, origin] for each of the project's modules that Python would load from outside the tree. It imports none.
const FIND_MODULES = `
import sys
tree, other, first = sys.argv[1:4]
sys.path[:] = [entry for entry in sys.path if entry]
import importlib.metadata, importlib.util, json, os, pkgutil, urllib.parse
def within(path, top): return bool(top) and (os.path.realpath(path) + "/").startswith(top + "/")
def borrowed(path): return within(path, other) and "site-packages" not in path
def modules(*tops): return {found.name for top in tops for found in pkgutil.iter_modules([top, top + "/src"])}
own, installed, names = modules(tree, os.getcwd()), set(), modules(*filter(borrowed, sys.path))
for dist in importlib.metadata.distributions():
    url = json.loads(dist.read_text("direct_url.json") or "{}")
    source = urllib.parse.unquote(url.get("url", "")[len("file://"):])
    if "dir_info" in url and not within(source, tree):
        provided = set((dist.read_text("top_level.txt") or "").split()) or modules(source)
        installed |= provided if within(source, other) else provided & own
if first: sys.path.insert(0, first)
found = []
for name in sorted((names | installed) - {"conftest", "setup", "test", "tests", "noxfile"}):
    try: spec = importlib.util.find_spec(name)
    except Exception: continue
    origin = spec and (spec.origin or next(iter(spec.submodule_search_locations or []), None))
    if origin and (borrowed(origin) or name in installed and not within(origin, tree)): found.append([name, origin])
print(json.dumps(found))
`

const FoundModules = v.fallback(v.array(v.tuple([v.string(), v.string()])), [])

const PYTHON = /^(?:python|pypy)[\d.]*$/
/** These install the project from the tree that they run in. */
const INSTALLS_PROJECT = /^(?:(?:uv |python\S* -m )?pip3? install|uv sync|poetry install|tox|nox)\b/
const MOST_ASKED = 3

const expanded = (text: string, env: Variables): string =>
  text
    .replace(/^~(?=\/)/, "$HOME")
    .replaceAll("$(pwd)", "$PWD")
    .replace(/\$\{?(\w+)\}?/g, (_, name) => env[name] ?? "")

const variablesOf = ({ variables, folder }: PlacedStep, env: Variables): Variables => {
  const known: Record<string, string | undefined> = { ...env, PWD: folder }
  for (const [name = "", value = ""] of variables.map((text) => text.split(/=(.*)/s)))
    known[name] = expanded(value, known)
  return known
}

/** The Python that a step starts, and the folder that it looks in first. */
const pythonOf = ({ words, folder }: PlacedStep, env: Variables): [python: string, first: string] | undefined => {
  const [typed = "", ...rest] = words
  const program = expanded(typed, env)
  if (PYTHON.test(posix.basename(program))) {
    const script = rest.includes("-m") || rest.includes("-c") ? undefined : rest.find((word) => !word.startsWith("-"))
    return [program, script === undefined ? folder : posix.resolve(folder, script, "..")]
  }
  const places = program.includes("/") ? [""] : (env.PATH ?? "").split(":")
  const text = places.map((place) => smallText(posix.resolve(folder, place, program))).find(Boolean)
  const python = /^#!(?:\S*\/env +|\/bin\/sh\n'''exec' ["']?)?([^\n"']*?python[\d.]*)(?:["' ]|$)/m.exec(
    text?.slice(0, 1000) ?? "",
  )?.[1]
  return python === undefined ? undefined : [python, ""]
}

const inPython = async (
  places: TreePlaces,
  steps: ReadonlyArray<PlacedStep>,
  env: Variables,
): Promise<string | undefined> => {
  const asked = new Set<string>()
  for (const step of steps) {
    if (INSTALLS_PROJECT.test(step.line) || asked.size === MOST_ASKED) return undefined
    const variables = variablesOf(step, env)
    const [python, first = ""] =
      (!/(?:uv|poetry|pipenv|pdm) run/.test(step.launcher) && pythonOf(step, variables)) || []
    if (python === undefined || asked.has(python + first)) continue
    asked.add(python + first)
    const argv = [python, "-B", "-c", FIND_MODULES, places.tree, places.other ?? "", first]
    const [found] = v.parse(FoundModules, await askForJson(argv, step.folder, variables))
    if (found !== undefined)
      return `Python loads ${found[0]} from ${found[1]}. Give each tree an environment of its own, inside it, or put the tree's own source first in PYTHONPATH.`
  }
  return undefined
}

const linksIn = (folder: string): Array<string> =>
  (quietly(() => readdirSync(folder, { withFileTypes: true })) ?? []).flatMap((entry) => {
    const path = `${folder}/${entry.name}`
    return entry.isSymbolicLink() ? [path] : entry.name.startsWith("@") ? linksIn(path) : []
  })

/** A `node_modules` that both trees use holds its workspace packages as links into one of them. */
const inNode = ({ cwd, other }: TreePlaces): string | undefined => {
  const seen = new Set<string>()
  for (const folder of upwardFrom(cwd).map((one) => posix.join(one, NODE_MODULES)))
    for (const link of linksIn(folder)) {
      const [name, target = ""] = [posix.relative(folder, link), quietly(() => realpathSync.native(link))]
      if (!seen.has(name) && `${target}/`.startsWith(`${other}/`) && !target.includes(`/${NODE_MODULES}/`))
        return `${link} leads to ${target}. Give each tree a ${NODE_MODULES} of its own.`
      seen.add(name)
    }
  return undefined
}

/** The first way that is found, and its cure. `copied` holds the paths that were cloned from the other tree. */
export const foreignCodeIn = async (
  places: TreePlaces,
  steps: ReadonlyArray<PlacedStep>,
  env: Variables,
  copied: ReadonlyArray<string>,
): Promise<string | undefined> => {
  const built = copied.find(
    (path) => /^(?:dist|build|out|target|\.next)$/.test(posix.basename(path)) && !path.includes(NODE_MODULES),
  )
  if (built !== undefined && quietly(() => realpathSync(`${places.tree}/${built}`)))
    return `its ${built} is a clone of what was built from yours. Build it there, and do not clone it.`
  return inNode(places) ?? inPython(places, steps, env)
}
