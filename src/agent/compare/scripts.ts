// What a package manager or make would run, as the project's files tell. Their banners change with their versions.

import { posix } from "node:path"
import { shellLine } from "../../domain/text.ts"
import { globPattern, type NodePackage, type Project, packageIn, smallText, upwardFrom } from "./project.ts"

/** Shell text that a program runs in a folder. */
export interface Script {
  readonly text: string
  readonly folder: string
  /** For a package that its tool leaves out if another fails: the names that the tool may give it. */
  readonly packageNames?: Array<string>
}

const WITH_VALUE =
  /^(?:-w|--workspace|-F|--filter|--scope|-C|--dir|--prefix|--cwd|--concurrency|--workspace-concurrency|--loglevel|--reporter)$/
const EVERY_PACKAGE = /^(?:-ws|--workspaces|-r|--recursive)$/
const SUBCOMMANDS = /^(?:run|run-script|workspaces|foreach|recursive)$/

interface Invocation {
  readonly name: string
  readonly extra: ReadonlyArray<string>
  readonly filters: ReadonlyArray<string>
  readonly isRecursive: boolean
  readonly dir: string
}

const invocationOf = ([program, ...words]: ReadonlyArray<string>): Invocation => {
  const [filters, extra]: [Array<string>, Array<string>] = [[], []]
  let name = ""
  let dir = "."
  let isRecursive = program === "turbo" || program === "lerna"
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [flag = "", given] = word.split(/=(.*)/s)
    // pnpm's -w takes no value, and Yarn names one package after `workspace`.
    const hasValue =
      (WITH_VALUE.test(flag) && !(program === "pnpm" && flag === "-w")) || (name === "" && word === "workspace")
    const value = hasValue ? (given ?? words.shift() ?? "") : undefined
    if (word === "--") extra.push(...words.splice(0))
    else if (value !== undefined && /^(?:-C|--dir|--prefix|--cwd)$/.test(flag)) dir = value
    else if (value !== undefined) filters.push(...(/concurrency|loglevel|reporter/.test(flag) ? [] : [value]))
    else if (EVERY_PACKAGE.test(word) || (name === "" && SUBCOMMANDS.test(word)))
      isRecursive ||= !word.startsWith("run")
    else if (name === "" && !word.startsWith("-")) name = word === "t" ? "test" : word
    else if (name !== "" && (program !== "npm" || !word.startsWith("-"))) extra.push(word)
  }
  return { name, extra, filters, isRecursive: isRecursive || filters.length > 0, dir }
}

const textOf = ({ scripts }: NodePackage, name: string, extra: ReadonlyArray<string>): string =>
  [scripts[`pre${name}`], `${scripts[name]} ${shellLine(extra)}`, scripts[`post${name}`]].filter(Boolean).join(" && ")

const packageAround = (project: Project, folder: string): NodePackage | undefined =>
  upwardFrom(folder)
    .filter((one) => `${one}/`.startsWith(`${project.folder}/`))
    .map(packageIn)
    .find(Boolean)

/** For `npm test` and its like. Nothing if the words name no script. */
export const packageScripts = (
  project: Project,
  words: ReadonlyArray<string>,
  cwd: string,
): Array<Script> | undefined => {
  const { name, extra, filters, isRecursive, dir } = invocationOf(words)
  const folder = posix.resolve(cwd, dir)
  const has = (one: NodePackage | undefined): one is NodePackage =>
    one !== undefined && Object.hasOwn(one.scripts, name)
  if (!isRecursive) {
    const own = packageAround(project, folder)
    // `bun test` is Bun's own runner.
    const isBuiltIn = words[0] === "bun" && words[1] === "test"
    return has(own) && !isBuiltIn ? [{ text: textOf(own, name, extra), folder: own.folder }] : undefined
  }
  const top = upwardFrom(folder).find((one) => project.membersOf(one).length > 0) ?? folder
  const namesOf = (one: NodePackage): Array<string> => [posix.relative(top, one.folder), one.name]
  const members = project.membersOf(top).filter(has)
  const chosen = filters.map((filter) =>
    members.filter((one) => namesOf(one).some((text) => globPattern(filter).test(text))),
  )
  // A filter that is not understood may stand for any package.
  const running = filters.length > 0 && chosen.every(({ length }) => length > 0) ? [...new Set(chosen.flat())] : members
  const scripts = running.map((one) => ({
    text: textOf(one, name, words[0] === "npm" ? extra : []),
    folder: one.folder,
    ...(words[0] !== "npm" && { packageNames: namesOf(one) }),
  }))
  return scripts.length > 0 ? scripts : undefined
}

/** For `run-s` and `npm-run-all`, which stop at the first script that fails. */
export const listedScripts = (
  project: Project,
  [, ...words]: ReadonlyArray<string>,
  cwd: string,
): Array<Script> | undefined => {
  const own = packageAround(project, cwd)
  const names = words
    .filter((word) => !word.startsWith("-"))
    .map((glob) => Object.keys(own?.scripts ?? {}).filter((name) => globPattern(glob, "[^:]*").test(name)))
  if (own === undefined || names.some(({ length }) => length === 0)) return undefined
  const join = words.some((word) => /^(?:-c|--continue-on-error)$/.test(word)) ? "; " : " && "
  return [
    {
      text: names
        .flat()
        .map((name) => shellLine(["npm", "run", name]))
        .join(join),
      folder: own.folder,
    },
  ]
}

/** Only a rule that is written out in full, once, can be read without make. */
export const makeScripts = ([, ...words]: ReadonlyArray<string>, folder: string): Array<Script> | undefined => {
  const makefile = ["GNUmakefile", "makefile", "Makefile"].map((name) => smallText(`${folder}/${name}`)).find(Boolean)
  const targets = words.filter((word) => !/^-[sj]\d*$|=/.test(word))
  if (makefile === undefined || targets.length === 0) return undefined
  const rules = [
    ...makefile
      .replaceAll("\\\n", " ")
      .matchAll(/^([\w./ -]+?) *:(?![:=])([^#\n]*).*((?:\n(?:\t.*|#.*|(?=\n)))*)(?=\n(if|else|endif)|)/gm),
  ]
  const texts = targets.map((target) => {
    const [rule, ...others] = rules.filter(([, names]) => names?.split(" ").includes(target))
    const [, , needs = "", recipe = "", conditional] = rule ?? []
    if (rule === undefined || others.length > 0 || conditional !== undefined || /[$;%]/.test(needs)) return undefined
    const before = needs.split(/\s+/).filter((need) => rules.some(([, names]) => names?.split(" ").includes(need)))
    const lines = recipe.split("\n").flatMap((line) => /^\t[\s@+-]*([^\s#].*)/.exec(line)?.[1] ?? [])
    return [...before.map((need) => `make ${need}`), ...lines.map((line) => line.replaceAll("$(MAKE)", "make"))].join(
      " && ",
    )
  })
  return texts.includes(undefined) ? undefined : [{ text: texts.join(" && "), folder }]
}
