import { existsSync, lstatSync, realpathSync } from "node:fs"
import { archiveNameOf, BUILDS } from "../../src/box/runtime/builds.ts"
import { bubblewrap } from "./bubblewrap.ts"
import { lacks, lacksProgram } from "./needs.ts"

/** The runtime for a sandbox on this machine. */
export const BUILD = BUILDS.find(({ platform }) => platform === `linux-${process.arch.replace("arm", "aarch")}`)

/** `node scripts/fetch-runtime.mjs FOLDER` puts it there. */
export const ARCHIVE = `${process.env.TEST_RUNTIMES}/${BUILD && archiveNameOf(BUILD)}`

export const lacksRuntime = () => lacks("TEST_RUNTIMES", existsSync(ARCHIVE))

export const lacksNodeless = () => lacksProgram("bwrap") || lacksRuntime()

const covers = ["/bin/node", "/usr/bin/node", "/usr/local/bin/node"]
  .filter((path) => existsSync(path))
  .flatMap((path) => ["--ro-bind", "/dev/null", lstatSync(path).isSymbolicLink() ? realpathSync(path) : path])

/** A sandbox with no Node and no network, and `folder` as its `/work`. */
export const nodeless = (folder: string, ...options: string[]) =>
  bubblewrap(folder).toSpliced(
    -1,
    0,
    ...covers,
    "--unshare-net",
    "--clearenv",
    "--setenv",
    "HOME",
    "/home/box",
    "--setenv",
    "PATH",
    "/work/bin:/usr/bin:/bin",
    ...options,
  )
