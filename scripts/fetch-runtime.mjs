// `node scripts/fetch-runtime.mjs FOLDER` fetches the runtime that the tests give to a box with no Node. They look for it
// in the folder that TEST_RUNTIMES names.
import { execFileSync } from "node:child_process"
import { mkdirSync, readFileSync } from "node:fs"

const [folder] = process.argv.slice(2)
if (folder === undefined) throw new Error("Pass the folder to fetch into.")
const { version } = JSON.parse(readFileSync(new URL("../src/box/runtime/pins.json", import.meta.url), "utf8"))
const name = `@oven/bun-linux-${process.arch.replace("arm", "aarch")}@${version}`

mkdirSync(folder, { recursive: true })
execFileSync("npm", ["pack", "--loglevel=error", name], { cwd: folder, stdio: "inherit" })
