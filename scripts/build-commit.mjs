import { execFileSync } from "node:child_process"
import { mkdirSync, symlinkSync } from "node:fs"
import { fileURLToPath } from "node:url"

const CHECKOUT = fileURLToPath(new URL("..", import.meta.url))

/** Builds a commit of this clone in the empty `folder`, with this checkout's packages. Gives its `dist` folder. */
export const buildCommit = (revision, folder) => {
  const archive = execFileSync("git", ["archive", "--end-of-options", revision], { cwd: CHECKOUT, maxBuffer: 2 ** 28 })
  mkdirSync(folder, { recursive: true })
  execFileSync("tar", ["-xf", "-", "-C", folder], { input: archive })
  symlinkSync(`${CHECKOUT}node_modules`, `${folder}/node_modules`)
  execFileSync(process.execPath, [`${folder}/scripts/build.mjs`])
  return `${folder}/dist`
}
