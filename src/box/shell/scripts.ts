// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are shell expansions
import { STATE_FOLDER } from "../../domain/path.ts"
import { shellLine } from "../../domain/text.ts"
import { KIT_MARKER, MISSING_MARKER, NO_NODE_MARKER, SHELL_MARKER } from "../../wire/install.ts"
import { DEFINE_START, RUNTIME_PREFIX } from "../runtime/scripts.ts"

// These scripts go to the stdin of a plain `sh`, so no login shell or client program ever parses them. Each is one
// command line, which sh reads whole before it runs any of it, and nothing more is sent until the box has answered.
// Its braces make a script that was cut short a syntax error, so that no part of it runs.
// Their variables start with `_` so that none is one that the box exports to commands.

export const LEAST_NODE = 18

/** Least wanted first: Nodes that happen to be installed, then each manager's default, then the one on the PATH. */
const USUAL_NODES = [
  "/usr/bin/node /usr/local/bin/node /opt/homebrew/bin/node",
  '"$_asdf"/installs/nodejs/*/bin/node "$_mise"/installs/node/*/bin/node "$_volta"/tools/image/node/*/bin/node',
  '"$_fnm"/node-versions/*/installation/bin/node "$_nvm"/versions/node/*/bin/node',
  '"$_asdf"/shims/node "$_mise"/shims/node "$_volta"/bin/node',
  '"$_fnm"/aliases/default/bin/node "$_nvm"/versions/node/v"${_alias#v}"*/bin/node',
  '"$(command -v node)"',
].join(" ")

const FIND_MANAGERS = [
  "_data=${XDG_DATA_HOME:-$HOME/.local/share}",
  "_asdf=${ASDF_DATA_DIR:-$HOME/.asdf}",
  "_mise=${MISE_DATA_DIR:-$_data/mise}",
  "_volta=${VOLTA_HOME:-$HOME/.volta}",
  'for _fnm in "$FNM_DIR" "$_data/fnm" "$HOME/Library/Application Support/fnm" "$HOME/.fnm"; do [ -d "$_fnm" ] && break; done',
  'for _nvm in "$NVM_DIR" "$HOME/.nvm" "$HOME/.config/nvm" /usr/local/share/nvm /usr/local/nvm; do [ -d "$_nvm" ] && break; done',
  // nvm's default is a chain of files, such as default, lts/*, lts/jod, which ends in a version or the start of one.
  '_alias=default; for _n in 1 2 3; do [ -f "$_nvm/alias/$_alias" ] && read -r _alias <"$_nvm/alias/$_alias"; done',
]

const pathWord = (path: string): string =>
  path === "~" ? path : path.startsWith("~/") ? `~/${shellLine([path.slice(2)])}` : shellLine([path])

/** Leaves the Nodes that exist in `$@`, best first. */
const listNodes = (node: string | undefined): string =>
  node === undefined
    ? [...FIND_MANAGERS, `set --; for _n in ${USUAL_NODES}; do [ -x "$_n" ] && set -- "$_n" "$@"; done`].join("; ")
    : `set -- ${pathWord(node)}`

/** The first thing sent, on every connection, so it is kept short. */
export const openingScript = (root: string, version: string, trustsInstall: boolean): string =>
  [
    `{ _r=${pathWord(root)}`,
    `_d=$_r/${STATE_FOLDER}/agent/${version}`,
    `echo ${SHELL_MARKER}`,
    ...(trustsInstall ? ['[ -r "$_d/start" ]&&. "$_d/start"'] : []),
    `echo ${MISSING_MARKER};}\n`,
  ].join(";")

/** Installed as `start`. It passes when the box's Nodes have changed, so that a new default Node is picked up. */
export const startScript = (node: string | undefined, digest: string): string =>
  [
    listNodes(node),
    '{ read -r _known; read -r _n; } <"$_d/nodes"',
    `_start() { exec "$_n" "$@"; }; case $_n in */${RUNTIME_PREFIX}*) ${DEFINE_START};; esac`,
    `[ "$_known" = "$*" ] && [ -x "$_n" ] && _start "$_d/boot.cjs" "$_d/code-v1" ${digest} "$_r"\n`,
  ].join("; ")

/** What a Node or the runtime is given, to read the agent and install it. */
export const installWords = (digest: string, boot: string, kitBytes: number): string =>
  `-e ${shellLine([boot])} "$_d" ${kitBytes} "$*" "$_n" ${digest} "$_r"`

/** If it finds no Node, the shell stays, and can be given a runtime. */
export const installScript = (node: string | undefined, words: string): string =>
  [
    `{ ${listNodes(node)}`,
    "for _n do :",
    '_v=$("$_n" -v </dev/null) || continue',
    "_major=${_v#v}",
    `[ "\${_major%%.*}" -ge ${LEAST_NODE} ] && echo ${KIT_MARKER} && exec "$_n" ${words}`,
    'echo "$_n is $_v"',
    "done",
    `echo ${NO_NODE_MARKER}`,
    node === undefined ? "}\n" : "exit 1; }\n",
  ].join("; ")

export const installOnRuntimeScript = (words: string): string => `{ echo ${KIT_MARKER}; _run ${words}; }\n`
