import { existsSync, readFileSync } from "node:fs"
import { run } from "../../src/front/operations/run.ts"
import { build } from "../../src/front/operations/setup.ts"
import { scratch, write } from "../support/disk.ts"
import { project } from "../sync/support.ts"

export const settings = (value: object) => ({ "boxsync.json": JSON.stringify(value, undefined, 2) })

/** A line for a step to run, which counts its runs outside every tree. */
export const counter = () => {
  const file = `${scratch()}/runs`
  return { tick: `echo >> ${file}`, runs: () => (existsSync(file) ? readFileSync(file).length : 0) }
}

export const statesOf = (steps) => steps?.map(({ state }) => state)

/** A repository with these files, a box, and a client. */
export const checkout = (files = {}, options = {}) => {
  const it = project({ ".gitignore": "node_modules\n.venv\n", ...files }, options)
  return {
    ...it,
    edit: (changes) => write(it.local, changes),
    go: (fields = {}, options = {}) => it.run(run(it.request(fields), options)),
    build: (fields) => it.run(build({ id: it.request().id, dir: "app", ...fields })),
  }
}

/** Writes two versions of a wheel, with no package from a registry. */
export const WHEELS = `
import os, sys, zipfile
def wheel(folder, name, version, files):
    file, info = f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(os.path.join(folder, file), "w") as out:
        for path, text in files.items(): out.writestr(path, text)
        out.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n")
        out.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        out.writestr(f"{info}/RECORD", "")
    return file
for version in "12":
    wheel(".", "dep", version, {"dep.py": f"VERSION = {version}\\ndef main():\\n    import sys; print(VERSION, sys.prefix)", f"dep-{version}.dist-info/entry_points.txt": "[console_scripts]\\ndep = dep:main\\n"})
`
