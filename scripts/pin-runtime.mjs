// `node scripts/pin-runtime.mjs VERSION` fetches each build of that Bun, and rewrites the table of their hashes.
import { execFileSync } from "node:child_process"
import { createHash } from "node:crypto"
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { gunzipSync } from "node:zlib"

const PLATFORMS = ["linux-x64", "linux-aarch64", "linux-x64-musl", "linux-aarch64-musl", "darwin-x64", "darwin-aarch64"]
const TAR_HEADER_BYTES = 512

const version = process.argv[2]
if (!/^\d+\.\d+\.\d+$/.test(version ?? "")) throw new Error("Pass a version of Bun, such as 1.4.5.")
const folder = mkdtempSync(`${tmpdir()}/boxsync-pin-`)
process.on("exit", () => rmSync(folder, { recursive: true }))

const builds = PLATFORMS.map((platform) => {
  const packed = execFileSync("npm", ["pack", "--json", `@oven/bun-${platform}@${version}`], { cwd: folder })
  const [{ filename, integrity, size }] = Object.values(JSON.parse(packed))
  const tar = gunzipSync(readFileSync(`${folder}/${filename}`))
  // The box cuts the program out of the archive without tar.
  if (!tar.toString("latin1", 0, 100).startsWith("package/bin/bun\0"))
    throw new Error(`The program is not the first entry of ${filename}.`)
  const bytes = Number.parseInt(tar.toString("latin1", 124, 136), 8)
  const sha256 = createHash("sha256")
    .update(tar.subarray(TAR_HEADER_BYTES, TAR_HEADER_BYTES + bytes))
    .digest("hex")
  return { platform, integrity, archiveBytes: size, sha256, bytes }
})

writeFileSync(
  new URL("../src/box/runtime/pins.json", import.meta.url),
  `${JSON.stringify({ version, builds }, null, 2)}\n`,
)
