import { mkdirSync } from "node:fs"
import { remove, script } from "./process.mjs"

// A tool has a name, the folder of its `copy`, the `argv` that syncs to a host, and a way to `forget` all it has sent.

const peer = (name, place, argvFor) => (bench, tree) => {
  const parent = `${bench.folder}/copies/${tree.name}`
  const copy = `${parent}/${place}`
  mkdirSync(parent, { recursive: true })
  return { name, copy, argv: (host) => argvFor(tree.path, host, copy), forget: () => remove(copy) }
}

const rsyncWith = (flags) =>
  peer(`rsync ${flags}`, "rsync", (from, host, to) => ["rsync", flags, "--exclude=/.git", `${from}/`, `${host}:${to}/`])

export const rsync = rsyncWith("-a")
export const rsyncCompressed = rsyncWith("-az")

const tarWith = (name, flag) =>
  peer(name, "tar", (...where) =>
    script(
      `tar -C "$1" --exclude=./.git ${flag} -cf - . | ssh "$2" "mkdir '$3' && tar -C '$3' ${flag} -xf -"`,
      ...where,
    ),
  )

export const tar = tarWith("tar", "")
export const tarCompressed = tarWith("tar --zstd", "--zstd")

const UNISON_FLAGS = ["-batch", "-silent", "-log=false", "-fastcheck", "true", "-ignore", "Path .git"]

export const unison = (bench, tree) => {
  const argvFor = (from, host, to) => ["unison", from, `ssh://${host}/${to}`, "-force", from, ...UNISON_FLAGS]
  const tool = peer("unison", "unison", argvFor)(bench, tree)
  const archives = `${tool.copy}-archives`
  const server = `UNISON='${archives}-box' unison`
  return {
    ...tool,
    env: { ...process.env, UNISON: archives },
    argv: (host) => [...tool.argv(host), "-servercmd", server],
    forget: () => remove(tool.copy, archives, `${archives}-box`),
  }
}
