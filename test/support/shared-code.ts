// Runs once for all test files. Compiling the command and the agent anew in each would cost time, and show nothing.
import { mkdirSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

export default () => {
  const folder = mkdtempSync(join(tmpdir(), "bx-code-"))
  for (const name of ["code-v1", "code-agent-v1"]) mkdirSync(join(folder, name))
  process.env.TEST_CODE_CACHES = folder
  return () => rmSync(folder, { recursive: true, force: true })
}
