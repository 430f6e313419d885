import { mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { run, script } from "../process.mjs"

/** Unpacks a package that ships its tests. Its manifest keeps what it needs to run, and gets `fields`. */
export const fromNpm = async (spec, folder, fields) => {
  mkdirSync(folder, { recursive: true })
  await run(script('npm pack --silent "$1" | xargs tar --strip-components 1 -xzf && rm ./*.tgz', spec), { cwd: folder })
  const { name, version, main, dependencies } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"))
  writeFileSync(`${folder}/package.json`, JSON.stringify({ name, version, main, dependencies, ...fields }))
}

export const install = (folder) =>
  run(["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts"], { cwd: folder })
