import { shellLine } from "../../domain/text.ts"
import { type Runner, withinScope } from "../runner.ts"
import { INSIDE_TEST_VARIABLE, type Settings } from "../settings.ts"

/** Below the command's folder. It takes what `sh` takes: `-c LINE`. */
export const OBSERVING_SHELL = "shell/sh"

/** The outermost shell makes it. Every later one is a script's. */
export const START_FILE = "shell/start.json"

/** Given first, the words after it are a command that may turn out to be a shell's script. */
export const THROUGH = "--through"

/** Given first, the words after it are a shim's probe and a command that is named by its path, so no shim sees it. */
export const SHIMMED = "--shimmed"

/** Below the command's folder. It is put on PATH for Turborepo. */
export const TURBO_SHIMS = "shell/bin"

/** Has the program only print the path of the real shell. */
export const WHICH = "--which"

export const SCRIPT_SHELL_VARIABLES = ["npm_config_script_shell", "pnpm_config_script_shell"]

/** They are meant for the project's programs, and would act on the observer too. */
export const RUNTIME_VARIABLES = [
  "NODE_OPTIONS",
  "NODE_V8_COVERAGE",
  "NODE_DEBUG",
  // Reading these doubles the time that Node takes to start.
  "NODE_EXTRA_CA_CERTS",
  "NODE_CHANNEL_FD",
  "BUN_OPTIONS",
]

const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"]

/**
 * `observe` tells the program what each variable held, as `NAME=value` or a bare `NAME`, and then `--` and the arguments.
 * `start` leaves a missing program to another shell, whose complaint does not hold this file's path.
 */
const stubFor = (folder: string, { words, variables: own }: Settings["interpreter"]): string => {
  // Each pipe that is waited on takes a thread, and Bun has only one for each core.
  const variables = { ...own, UV_THREADPOOL_SIZE: "6" }
  const names = [...new Set([...RUNTIME_VARIABLES, ...Object.keys(variables)])]
  const exports = Object.entries(variables)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `export ${shellLine([`${name}=${value}`])}; `)
  return `#!/bin/sh
observe() {
  set -- ${names.map((name) => `"${name}\${${name}+=$${name}}"`).join(" ")} -- "$@"
  unset ${names.join(" ")}
  ${exports.join("")}exec ${shellLine([...words, `${folder}/shell/shell.cjs`])} "$@"
}
start() {
  [ -x "$1" ] && exec "$@"
  exec /bin/sh -c '"$@"' sh "$@"
}
if [ "$1" = ${SHIMMED} ]; then
  . "${folder}/$2"
  shift 2
  start "$@"
elif [ "$1" = ${THROUGH} ]; then
  case /$2 in */sh | */bash | */dash) observe "$@" ;; esac
  { IFS= read -r _boxsync_first <"$2"; } 2>/dev/null
  case "$_boxsync_first " in '#!'*'sh '*) ;; *) shift; start "$@" ;; esac
elif [ -e ${folder}/${START_FILE} ]; then
  case \${${INSIDE_TEST_VARIABLE}:+inside}:\${npm_lifecycle_event-} in
    inside:* | :${INSTALL_SCRIPTS.join(" | :")}) exec "$(observe ${WHICH})" "$@" ;;
  esac
fi
observe "$@"
`
}

/** Turborepo drops the script shell's variable. Node's preload puts it back, but pnpm 12 is no Node program. */
const pnpmShimFor = (folder: string): string => `#!/bin/sh
export pnpm_config_script_shell=${folder}/${OBSERVING_SHELL}
PATH=\${PATH%%${folder}/${TURBO_SHIMS}:*}\${PATH#*${folder}/${TURBO_SHIMS}:}
exec pnpm "$@"
`

/** Makes the observer the shell of every package script, and keeps task runners from their caches. */
export const shell: Runner = {
  name: "shell",
  entry: withinScope,
  programs: [],
  narrows: false,
  files: (folder, { interpreter }) => ({
    [OBSERVING_SHELL]: stubFor(folder, interpreter),
    [`${TURBO_SHIMS}/pnpm`]: pnpmShimFor(folder),
  }),
  standIns: { [OBSERVING_SHELL]: '#!/bin/sh\nexec /bin/sh "$@"\n' },
  attach: (folder) => ({
    ...Object.fromEntries(SCRIPT_SHELL_VARIABLES.map((name) => [name, `${folder}/${OBSERVING_SHELL}`])),
    // With TURBO_FORCE it would read nothing, but store all the same.
    TURBO_CACHE: "local:,remote:",
    TURBO_FORCE: "false",
    NX_SKIP_NX_CACHE: "true",
    NX_SKIP_REMOTE_CACHE: "true",
    // Vitest 5 keeps a module until its own text changes, whatever else went into it, such as an `@import`.
    VITEST_FS_MODULE_CACHE: "false",
  }),
}
