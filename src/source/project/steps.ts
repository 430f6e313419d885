import { child, isWithin, parseRelPath, type RelPath, TOP } from "../../domain/path.ts"
import type { Service, ServiceDefinition, Step, StepDefinition, StepInput } from "../../domain/project.ts"
import { messageOf } from "../../domain/text.ts"
import { installerOf } from "../../ecosystems/all.ts"
import { compileGlob } from "../select/exclusion.ts"

export type KeyPath = ReadonlyArray<string | number>

/** Its message goes on from the name of the key. */
export class SettingFault extends Error {
  constructor(
    readonly path: KeyPath,
    complaint: string,
  ) {
    super(complaint)
  }
}

/** The names of a glob that come before its first wildcard, and the rest. */
export const splitGlob = (text: string): [fixed: string, rest: string] => {
  const names = text.split("/")
  const first = names.findIndex((name) => /[*?{\\]/.test(name))
  return first === -1 ? [text, ""] : [names.slice(0, first).join("/"), names.slice(first).join("/")]
}

const compileInput = async (dir: RelPath, text: string): Promise<StepInput> => {
  if (text.startsWith("!")) throw new Error("it starts with !, and a glob cannot be negated")
  const [fixed, rest] = splitGlob(text)
  const base = /^[/~]/.test(text) ? undefined : parseRelPath(child(dir, fixed))
  if (base === undefined) throw new Error("it leads outside")
  return { text, base, glob: rest === "" ? undefined : await compileGlob(fixed === "" ? rest : `./${rest}`) }
}

const compileInputs = async (
  dir: RelPath,
  texts: ReadonlyArray<string> | undefined,
  at: KeyPath,
): Promise<Array<StepInput> | undefined> => {
  const compile = (text: string, index: number): Promise<StepInput> =>
    compileInput(dir, text).catch((cause) => {
      const complaint = `must be a glob of files inside the tree, but ${messageOf(cause)}`
      throw new SettingFault([...at, "inputs", index], complaint)
    })
  return texts && Promise.all(texts.map(compile))
}

/** `at` is the step's own key. It rejects with a `SettingFault`. */
export const compileStep = async (definition: StepDefinition, at: KeyPath = []): Promise<Step> => {
  const { cmd, env = {} } = definition
  const dir = parseRelPath(definition.dir ?? ".") as RelPath
  const installer = installerOf(cmd)
  const out = definition.out?.map((path) => parseRelPath(path) as RelPath) ?? (installer ? [installer.folder] : [])
  return { dir, cmd, out, env, inputs: await compileInputs(dir, definition.inputs, at) }
}

export const compileServices = async (
  definitions: Readonly<Record<string, ServiceDefinition>>,
): Promise<Record<string, Service>> => {
  const services: Array<[string, Service]> = []
  for (const [name, service] of Object.entries(definitions))
    services.push([name, { ...service, inputs: await compileInputs(TOP, service.inputs, ["services", name]) }])
  return Object.fromEntries(services)
}

/** What the steps say that they make, counted from the top. */
export const outOf = (steps: ReadonlyArray<Step> = []): Array<RelPath> =>
  steps.flatMap(({ dir, out }) => out.map((path) => child(dir, path)))

export const compileSteps = async (definitions: ReadonlyArray<StepDefinition>): Promise<Array<Step>> => {
  const steps: Array<Step> = []
  for (const [index, definition] of definitions.entries()) {
    const step = await compileStep(definition, ["setup", index])
    const lost = outOf(steps).find((earlier) => outOf([step]).some((path) => isWithin(earlier, path)))
    if (lost !== undefined)
      throw new SettingFault(
        ["setup", index, "out"],
        `covers ${lost}, which an earlier step makes and this one would remove. Join the two commands with && in one step`,
      )
    steps.push(step)
  }
  return steps
}
