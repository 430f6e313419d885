// Builds what runs beside a project's tests. `src/runners/go/wrap.probe.ts` becomes `go/wrap.cjs`, a `.probe.sh` loses
// its ending, and any other `.probe.` file keeps its own.
import { readdirSync, readFileSync } from "node:fs"
import { fileURLToPath } from "node:url"
import { build } from "esbuild"

const RUNNERS = fileURLToPath(new URL("../src/runners/", import.meta.url))

const built = async (path) => {
  if (!path.endsWith(".ts"))
    return { path: path.replace(/\.probe(?:\.sh$)?/, ""), text: readFileSync(RUNNERS + path, "utf8") }
  // A project may test itself on a far older Node than boxsync needs.
  const options = { bundle: true, platform: "node", format: "cjs", target: "node14", minify: true }
  const { outputFiles, metafile } = await build({
    ...options,
    entryPoints: [RUNNERS + path],
    write: false,
    metafile: true,
  })
  return { path: path.replace(".probe.ts", ".cjs"), text: outputFiles[0].text, metafile }
}

const sources = readdirSync(RUNNERS, { recursive: true }).filter((path) => /\.probe\.(?:ts|py|sh)$/.test(path))
const outputs = await Promise.all(sources.sort().map(built))

export const probes = Object.fromEntries(outputs.map(({ path, text }) => [path, text]))
export const probeBundles = outputs.filter(({ metafile }) => metafile !== undefined)
