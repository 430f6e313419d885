import { readdirSync } from "node:fs"
import { NODE_MODULES } from "../../ecosystems/node/lockfiles.ts"

/** What tools keep in `node_modules` about the sources beside it. Each tree makes its own. */
const CACHES: ReadonlySet<string> = new Set([".cache", ".tmp", ".vite", ".vite-temp", ".vitest", ".vitest-cache"])

/** Package managers keep their state in dotfiles there, and in these folders, and rewrite it in place. */
const STATE_FOLDERS: ReadonlySet<string> = new Set([".bin", ".pnpm"])

/** A client that is generated, in place, from the tree's own schema. */
export const PRISMA = ".prisma"

export const isCache = (folderName: string, name: string): boolean => folderName === NODE_MODULES && CACHES.has(name)

export const isState = (folderName: string, fileName: string): boolean =>
  folderName === NODE_MODULES ? fileName.startsWith(".") : STATE_FOLDERS.has(folderName)

/** The file that marks a Python virtual environment. */
export const VENV_MARK = "pyvenv.cfg"

/** Whether a file in such an environment may hold paths that decide whose code runs. */
export const isVenvPointer = (folderName: string, fileName: string): boolean =>
  folderName === "bin" ||
  fileName === "direct_url.json" ||
  (folderName === "site-packages" && /\.pth$|\.egg-link$|^_+editable.*\.py$/.test(fileName))

/** A test run in a tree without an install leaves such a `node_modules`. */
export const holdsOnlyCaches = (folder: string): boolean => readdirSync(folder).every((name) => CACHES.has(name))
