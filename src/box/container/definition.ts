// What a container is made from. A `devcontainer.json` comes with a repository, so nothing in it may reach this machine.
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs"
import { dirname, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser"
import { BoxError } from "../../domain/errors.ts"
import { MB } from "../../domain/limits.ts"
import { Text } from "../../domain/schema.ts"
import { messageOf, printable } from "../../domain/text.ts"
import { keyOf, quietly } from "../../fs/disk.ts"
import { IMAGE_NAME, type MadeAddress } from "../address.ts"

export interface ImageBuild {
  /** For the engine's `build`. */
  readonly words: ReadonlyArray<string>
  /** Changes with the Dockerfile, and with each file that it copies by name. */
  readonly digest: string
}

export interface Definition {
  readonly source: string | ImageBuild
  readonly env: ReadonlyArray<string>
  readonly user?: string | undefined
  /** The settings that are not applied. */
  readonly leftOut: ReadonlyArray<string>
}

const Texts = Schema.optional(Schema.Record({ key: Schema.String, value: Schema.String }))
const MaybeText = Schema.optional(Text)

const Build = Schema.Struct({ dockerfile: MaybeText, context: MaybeText, target: MaybeText, args: Texts })

const Applied = Schema.Struct({
  image: MaybeText,
  build: Schema.optional(Build),
  dockerFile: MaybeText,
  context: MaybeText,
  containerEnv: Texts,
  containerUser: MaybeText,
  remoteUser: MaybeText,
})

/** These mean nothing without an editor. */
const FOR_EDITORS = ["$schema", "name", "customizations", "settings", "extensions"]

const fileIn = (folder: string): string => {
  const usual = [`${folder}/.devcontainer/devcontainer.json`, `${folder}/.devcontainer.json`].find(existsSync)
  const others = (quietly(() => readdirSync(`${folder}/.devcontainer`)) ?? [])
    .map((name) => `${folder}/.devcontainer/${name}/devcontainer.json`)
    .filter(existsSync)
  const file = usual ?? (others.length === 1 ? others[0] : undefined)
  if (file !== undefined) return file
  throw new Error(`It has ${others.length > 0 ? "several, and none at" : "no"} .devcontainer/devcontainer.json.`)
}

const readSmall = (file: string): string => {
  const stats = statSync(file)
  if (!stats.isFile() || stats.size > MB) throw new Error(`${file} is not a file of at most 1 MB.`)
  return readFileSync(file, "utf8").replace(/^\uFEFF/, "")
}

const settingsIn = (file: string): Record<string, unknown> => {
  const text = readSmall(file)
  const errors: Array<ParseError> = []
  const settings = parse(text, errors, { allowTrailingComma: true })
  const [first] = errors
  if (first === undefined) return settings
  throw new Error(
    `Line ${text.slice(0, first.offset).split("\n").length} is not JSON (${printParseErrorCode(first.error)}).`,
  )
}

const inside = (folder: string, path: string): string => {
  const real = realpathSync.native(path)
  if (`${real}/`.startsWith(`${folder}/`)) return real
  throw new Error(`Its build would read ${real}, which lies outside the project.`)
}

const digestOf = (dockerfile: string, context: string): string => {
  const text = readSmall(dockerfile)
  const words = (text.match(/^\s*(?:COPY|ADD)\s.*/gim) ?? []).flatMap((line) => line.split(/[\s",[\]]+/))
  return keyOf(text, ...words.map((word) => quietly(() => readSmall(inside(context, resolve(context, word))))))
}

const readDefinition = (folder: string): Definition => {
  const file = fileIn(folder)
  const settings = settingsIn(file)
  const applied = Schema.decodeUnknownSync(Applied)(settings)
  const { image, build = {}, containerEnv, containerUser, remoteUser = containerUser } = applied
  const leftOut = [
    ...Object.keys(settings).filter((name) => !(name in Applied.fields || FOR_EDITORS.includes(name))),
    ...Object.keys(settings.build ?? {}).flatMap((name) => (name in Build.fields ? [] : `build.${name}`)),
  ]
  /** This machine's variables count as unset, so only one with a default has a value. */
  const assignments = (where: string, values: Readonly<Record<string, string>> = {}): Array<string> =>
    Object.entries(values).flatMap(([name, given]) => {
      const value = given.replace(/\$\{(?:localEnv|env):\w+:([^}]*)\}/g, "$1")
      // Podman takes a name that ends in * for all of this machine's variables that start so.
      if (/^\w+$/.test(name) && !/\$\{|\0/.test(value)) return `${name}=${value}`
      leftOut.push(`${where}.${name}`)
      return []
    })
  const common = { env: assignments("containerEnv", containerEnv), user: remoteUser, leftOut }

  const { dockerfile = applied.dockerFile, context = applied.context ?? ".", target, args } = build
  if (dockerfile === undefined) {
    if (image === undefined) throw new Error("It names no image and no Dockerfile. Compose files are not read.")
    if (!IMAGE_NAME.test(image)) throw new Error(`${JSON.stringify(image)} is not the name of an image.`)
    return { ...common, source: image }
  }
  const recipe = inside(folder, resolve(dirname(file), dockerfile))
  const files = inside(folder, resolve(dirname(file), context))
  const words = [
    `--file=${recipe}`,
    ...assignments("build.args", args).map((pair) => `--build-arg=${pair}`),
    ...(target === undefined ? [] : [`--target=${target}`]),
    files,
  ]
  return { ...common, source: { words, digest: digestOf(recipe, files) } }
}

const faultOf = (cause: unknown): string => {
  if (!ParseResult.isParseError(cause)) return messageOf(cause)
  const [issue] = ParseResult.ArrayFormatter.formatErrorSync(cause)
  return `${issue?.path.join(".") || "The file"} has the wrong type.`
}

export const definitionOf = (address: MadeAddress): Effect.Effect<Definition, BoxError> =>
  address.kind === "image"
    ? Effect.succeed({ source: address.image, env: [], leftOut: [] })
    : Effect.try({
        try: () => readDefinition(address.folder),
        catch: (cause) => {
          const message = `The dev container of ${address.folder} cannot be used. ${faultOf(cause)} Mend that, or name an image as the box: image://NAME`
          return new BoxError({ reason: "unreachable", message: printable(message), cause })
        },
      })
