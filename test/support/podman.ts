import { execFile, execFileSync, spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { dirname } from "node:path"
import { promisify } from "node:util"
import { shellLine } from "../../src/domain/text.ts"
import { randomId } from "../../src/fs/disk.ts"
import { makeCutter } from "./cutter.ts"
import { scratch, write } from "./disk.ts"
import { lacks, lacksProgram } from "./needs.ts"

/** The folder that holds podman, conmon and runc. */
const bin = process.env.TEST_PODMAN_PATH

/** Without root, Podman needs ranges of user ids that only an administrator can hand out. */
export const lacksPodman = () =>
  process.getuid?.() !== 0 || lacks("TEST_PODMAN_PATH", bin !== undefined) || lacksProgram("busybox", "bash", "script")

const pathOf = (name: string) => execFileSync("sh", ["-c", 'command -v "$0"', name], { encoding: "utf8" }).trim()

const librariesOf = (file: string) => spawnSync("ldd", [file], { encoding: "utf8" }).stdout.match(/\/\S+/g) ?? []

/** There is no registry of images, so a container's files are BusyBox, glibc and these programs. */
export const rootFolderWith = (programs: Record<string, string>) => {
  const folder = write(scratch(), { "etc/passwd": "root:x:0:0::/home/box:/bin/sh\n" })
  const copy = (from: string, to = from) => fs.cpSync(fs.realpathSync(from), folder + to)
  const all = { busybox: pathOf("busybox"), bash: pathOf("bash"), script: pathOf("script"), ...programs }
  for (const [name, path] of Object.entries(all)) copy(path, `/bin/${name}`)
  const libraries = [...new Set(Object.values(all).flatMap(librariesOf))]
  const glibc = dirname(libraries.find((path) => path.endsWith("/libc.so.6")))
  for (const path of [
    ...libraries,
    ...["libm.so.6", "libdl.so.2", "libpthread.so.0"].map((name) => `${glibc}/${name}`),
  ])
    copy(path)
  for (const name of execFileSync(all.busybox, ["--list"], { encoding: "utf8" }).trim().split("\n"))
    if (!(name in all)) fs.symlinkSync("busybox", `${folder}/bin/${name}`)
  fs.chmodSync(folder, 0o755)
  return folder
}

/** The words that run a Podman which shares no file with the machine's own. */
export const privatePodman = (settings = "") => {
  const folder = scratch()
  write(folder, {
    "containers.conf": `[containers]
default_ulimits = []
${settings}
[network]
network_config_dir = "${folder}/networks"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "${folder}/tmp"
conmon_path = ["${bin}/conmon"]
runtime = "runc"
[engine.runtimes]
runc = ["${bin}/runc"]
`,
    "storage.conf": `[storage]\ndriver = "vfs"\ngraphroot = "${folder}/graph"\nrunroot = "${folder}/run"\n`,
  })
  return [
    "env",
    `CONTAINERS_CONF=${folder}/containers.conf`,
    `CONTAINERS_STORAGE_CONF=${folder}/storage.conf`,
    `${bin}/podman`,
  ]
}

/** Starts a container with no network, and puts its Podman on the PATH, behind a cutter. */
export const startContainer = async (options: string[], programs: Record<string, string> = {}) => {
  const [argv, cutter, name] = [privatePodman(), makeCutter(), `boxsync-test-${randomId()}`]
  const podman = async (...words: string[]) => (await promisify(execFile)(argv[0], [...argv.slice(1), ...words])).stdout
  const apart = ["--network=none", "--stop-signal=KILL"]
  await podman(
    "run",
    "--detach",
    `--name=${name}`,
    ...apart,
    ...options,
    "--rootfs",
    rootFolderWith(programs),
    "sleep",
    "3600",
  )
  const text = `#!/bin/sh\nexec ${shellLine([...cutter.argv, ...argv])} "$@"`
  process.env.PATH = `${write(scratch(), { podman: { text, mode: 0o755 } })}:${process.env.PATH}`
  return { name, podman, cutAfter: cutter.cutAfter, stop: () => podman("rm", "--force", "--time=0", name) }
}
