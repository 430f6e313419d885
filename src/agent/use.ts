// A container that boxsync started stops when nothing has used it for a while. This is how it hears of use.
import { writeFileSync } from "node:fs"
import { quietly } from "../fs/disk.ts"
import { USE_VARIABLE } from "../wire/install.ts"

const MARK_MS = 500

/** The box is in use until the function that this gives is called. */
export const holdInUse = (): (() => void) => {
  const file = process.env[USE_VARIABLE]
  if (file === undefined) return () => {}
  const mark = (): void => quietly(() => writeFileSync(file, "used"))
  const timer = setInterval(mark, MARK_MS).unref()
  mark()
  return () => clearInterval(timer)
}
