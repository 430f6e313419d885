// Bundles the agent, the library and the command into dist/. `--package` adds what only an installed copy needs.
import { execFileSync } from "node:child_process"
import { createHash } from "node:crypto"
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { basename, join } from "node:path"
import { fileURLToPath } from "node:url"
import { build } from "esbuild"
import { probeBundles, probes } from "./probes.mjs"

process.chdir(fileURLToPath(new URL("..", import.meta.url)))
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"))

const bundle = (options) =>
  build({
    absWorkingDir: process.cwd(),
    outdir: "dist",
    bundle: true,
    platform: "node",
    target: "node20",
    write: false,
    metafile: true,
    logLevel: "warning",
    // Their main files require their parts in ways that a bundle cannot follow.
    alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js", yaml: "./node_modules/yaml/browser/index.js" },
    ...options,
  })

const script = (options) => bundle({ format: "cjs", outExtension: { ".js": ".cjs" }, minify: true, ...options })

const [agent, boot, library, cli] = await Promise.all([
  // As one named function, the agent can hand its own source to the process that keeps a background job.
  script({
    entryPoints: { agent: "src/agent/main.ts" },
    target: "node18",
    define: { PROBES: JSON.stringify(JSON.stringify(probes)) },
    banner: { js: "(function wholeAgent(require){" },
    footer: { js: "})(require)" },
  }),
  script({ entryPoints: { boot: "src/agent/boot.ts" }, target: "node18" }),
  // Shared chunks give both entry points the same error classes.
  bundle({
    entryPoints: ["src/front/index.ts", "src/front/promise.ts"],
    format: "esm",
    splitting: true,
    external: Object.keys(dependencies),
  }),
  // The launcher compiles this one itself, and a script compiled that way cannot use `import()`.
  script({
    entryPoints: { cli: "src/front/cli/main.ts" },
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__filename" },
  }),
])

const buildId = createHash("sha1")
for (const { outputFiles } of [agent, boot, cli]) buildId.update(outputFiles[0].contents)

const launcher = await script({
  entryPoints: { boxsync: "src/front/cli/launcher.ts" },
  banner: { js: "#!/usr/bin/env node" },
  supported: { "dynamic-import": false },
  define: { BUILD_ID: JSON.stringify(buildId.digest("hex").slice(0, 12)) },
})

const files = new Map(
  [agent, boot, library, cli, launcher].flatMap(({ outputFiles }) =>
    outputFiles.map((file) => [basename(file.path), file.text]),
  ),
)

const licencesOf = (...bundles) => {
  const inputs = bundles.flatMap(({ metafile }) =>
    Object.values(metafile.outputs).flatMap((out) => Object.keys(out.inputs)),
  )
  const folders = new Set(inputs.flatMap((path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []))
  return [...folders].sort().flatMap((folder) =>
    readdirSync(folder)
      .filter((name) => /^(licen[sc]e|notice)/i.test(name))
      .map((name) => `# ${folder.split("node_modules/").at(-1)}\n\n${readFileSync(join(folder, name), "utf8")}`),
  )
}

const isPackage = process.argv.includes("--package")
if (isPackage) files.set("BUNDLED-LICENSES.txt", licencesOf(agent, library, cli, ...probeBundles).join("\n\n"))

// A boxsync that is running from dist/ must never find half a file there.
mkdirSync("dist", { recursive: true })
for (const [name, text] of files) {
  const path = join("dist", name)
  if (existsSync(path) && readFileSync(path, "utf8") === text) continue
  writeFileSync(`${path}.tmp`, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 })
  renameSync(`${path}.tmp`, path)
}
for (const name of readdirSync("dist")) if (!files.has(name)) rmSync(join("dist", name), { recursive: true })

if (isPackage) execFileSync("node_modules/.bin/tsc", ["-p", "scripts/tsconfig.types.json"], { stdio: ["ignore", 2, 2] })
