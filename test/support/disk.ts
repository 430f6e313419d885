import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { dirname, join } from "node:path"

/** Text, bytes, a link, or a file with a mode. */
export type Content = string | Buffer | { link: string } | { text: string; mode: number }

/** A new empty folder, removed after the test file. */
export const scratch = () => fs.mkdtempSync(join(process.env.SEALED_FOLDER as string, "t"))

export const write = (folder: string, files: Record<string, Content>) => {
  for (const [path, content] of Object.entries(files)) {
    const file = join(folder, path)
    fs.mkdirSync(dirname(file), { recursive: true })
    if (typeof content === "string" || Buffer.isBuffer(content)) fs.writeFileSync(file, content)
    else if ("link" in content) fs.symlinkSync(content.link, file)
    else {
      fs.writeFileSync(file, content.text)
      fs.chmodSync(file, content.mode)
    }
  }
  return folder
}

/** Every file and link below `folder`, in the form that `write` takes. */
export const read = (folder: string, leftOut?: string, prefix = ""): Record<string, Content> => {
  const files: Record<string, Content> = {}
  for (const name of fs.readdirSync(folder).filter((name) => name !== leftOut)) {
    const file = join(folder, name)
    const stats = fs.lstatSync(file)
    const mode = stats.mode & 0o777
    if (stats.isDirectory()) Object.assign(files, read(file, leftOut, `${prefix}${name}/`))
    else if (stats.isSymbolicLink()) files[prefix + name] = { link: fs.readlinkSync(file) }
    else if (stats.isFile()) {
      const text = fs.readFileSync(file, "utf8")
      files[prefix + name] = mode === 0o644 ? text : { text, mode }
    }
  }
  return files
}

/** A checkout without its `.git`. Read a box's copy with `read`, so that a `.git` which was sent shows. */
export const readCheckout = (folder: string) => read(folder, ".git")

export const git = (folder: string, ...args: string[]) =>
  execFileSync("git", ["-c", "protocol.file.allow=always", "-c", "maintenance.auto=false", ...args], {
    cwd: folder,
    encoding: "utf8",
    stdio: "pipe",
  }).trimEnd()

/** Writes `files`, commits everything, and gives the commit's id. */
export const commit = (folder: string, files: Record<string, Content> = {}) => {
  git(write(folder, files), "add", "-A")
  git(folder, "commit", "-q", "--allow-empty", "-m", "change")
  return git(folder, "rev-parse", "HEAD")
}

/** A new repository with one commit. */
export const repo = (files: Record<string, Content> = {}) => {
  const folder = scratch()
  git(folder, "init", "-q", "-b", "main")
  commit(folder, files)
  return folder
}
