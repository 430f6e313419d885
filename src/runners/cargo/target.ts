// Tells which target of which package a test binary was built from.
import { basename, dirname, relative, resolve } from "node:path"
import { parse } from "smol-toml"
import type { Event } from "../events.ts"
import type { Variables } from "../runner.ts"
import { PART_VARIABLE } from "../settings.ts"
import { sourceOf } from "../wrapped/source.ts"
import { upwardFrom } from "./setup.ts"

export interface Target {
  readonly scope: string
  /** The folder of the workspace, from which the paths in a panic count. */
  readonly root: string
  /** Its main source file. */
  readonly file: string | undefined
}

const crateOf = (binary: string): string => basename(binary).replace(/-[0-9a-f]+$/, "")

export const targetOf = (binary: string, packageFolder: string, packageName: string): Target => {
  // The compiler lists a binary's sources beside it, the main one first.
  const source = /^.*?: ((?:\\ |\S)+)/.exec(sourceOf(`${binary}.d`))?.[1]?.replace(/\\ /g, " ") ?? ""
  const root = upwardFrom(packageFolder).find((folder) => sourceOf(resolve(folder, source)) !== "")
  if (root === undefined) return { scope: `${packageName} ${crateOf(binary)}`, root: packageFolder, file: undefined }
  const file = resolve(root, source)
  const path = relative(packageFolder, file)
  const isMember = root !== packageFolder
  // A library and a program start with their crate's name. Two packages' programs may share that.
  const isOwn = path.startsWith("src/")
  const isNamed = isOwn && crateOf(binary) === packageName.replace(/-/g, "_")
  const words = [...(isMember && !isNamed ? [packageName] : []), ...(isOwn ? [crateOf(binary)] : []), path]
  return { scope: words.join(" "), root, file }
}

interface Declared {
  readonly name?: string
  readonly harness?: boolean
}

/** A binary without one is a plain program, which knows none of the harness's flags. */
export const hasHarness = (binary: string, { file = "" }: Target, packageFolder: string): boolean => {
  try {
    const { lib, ...manifest } = parse(sourceOf(`${packageFolder}/Cargo.toml`)) as Record<
      string,
      Declared & { path?: string }
    >
    if (lib !== undefined && file === resolve(packageFolder, lib.path ?? "src/lib.rs")) return lib.harness !== false
    return !["bin", "test", "bench", "example"]
      .flatMap((kind) => manifest[kind] ?? [])
      .some(
        ({ name, harness }) =>
          harness === false && name?.replace(/-/g, "_") === crateOf(binary) && !file.endsWith("/src/lib.rs"),
      )
  } catch {
    return false
  }
}

/** Cargo tells by dates whether to build, so in a folder that two trees share, one runs the other's binary. */
export const doubtsAbout = (binary: string, tree: string, env: Variables): Array<Event> => {
  if (binary.startsWith(`${tree}/`) || !env.BOXSYNC_TREE || binary.includes(env.BOXSYNC_TREE)) return []
  const message = `Cargo runs the tests in ${dirname(binary)}, which another tree may have built. Put $BOXSYNC_TREE in CARGO_TARGET_DIR.`
  return [{ type: "partDoubt", part: env[PART_VARIABLE] ?? "", code: "foreign-code", message }]
}
