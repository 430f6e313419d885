// A shim lets a probe act before a program starts, where no variable can do that.
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { RUNNERS } from "./all.ts"
import type { Variables } from "./runner.ts"
import { INSIDE_TEST_VARIABLE } from "./settings.ts"

/** The observed command's folder. A shim that is called without it only starts the real program. */
const FOLDER_VARIABLE = "BOXSYNC_PROBES"

// It takes itself off PATH, or a version manager's shim that looks there for the real program would come back to it.
const shimText = (program: string, probe: string): string => `#!/bin/sh
program=${program}
PATH=:$PATH:
while :; do
  case $PATH in
    *":\${0%/*}:"*) PATH=\${PATH%%":\${0%/*}:"*}:\${PATH#*":\${0%/*}:"} ;;
    *) break ;;
  esac
done
PATH=\${PATH#:}
PATH=\${PATH%:}
if [ -z "$${INSIDE_TEST_VARIABLE}" ] && [ -f "$${FOLDER_VARIABLE}/${probe}" ]; then . "$${FOLDER_VARIABLE}/${probe}"; fi
exec ${program} "$@"
`

/** Each has a folder of its own, so that no program seems to be there which is not. Gives the variables that lead to them. */
export const placeShims = (shimFolder: string, folder: string, { PATH }: Variables): Record<string, string> => {
  if (PATH === undefined) return {}
  const places = Object.entries<string>(Object.assign({}, ...RUNNERS.map((runner) => runner.shims)))
    .filter(([program]) => PATH.split(":").some((place) => existsSync(join(place, program))))
    .map(([program, probe]) => {
      const place = join(shimFolder, program)
      const draft = join(place, `${process.pid}.draft`)
      mkdirSync(place, { recursive: true })
      writeFileSync(draft, shimText(program, probe), { mode: 0o700 })
      renameSync(draft, join(place, program))
      return place
    })
  return { PATH: [...places, PATH].join(":"), [FOLDER_VARIABLE]: folder }
}
